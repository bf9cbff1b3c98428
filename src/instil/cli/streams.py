"""Standard output and error that take any text, and fail without a traceback."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from instil.errors import InstilError


@contextmanager
def standard_streams() -> Iterator[None]:
    """A failure of standard error is ignored, since the work matters more than its notices."""
    # Python gives None for a closed stream. One that is open only for reading fails as it should.
    output, errors = (
        stream or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        for stream in (sys.stdout, sys.stderr)
    )
    for stream in (output, errors):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    guarded: list[Any] = [_Guarded(output, _stop), _Guarded(errors, lambda _: None)]
    with redirect_stdout(guarded[0]), redirect_stderr(guarded[1]):
        yield


def _stop(error: OSError) -> None:
    if isinstance(error, BrokenPipeError):
        # The reader, such as head, has all that it wants.
        sys.exit(1)
    raise InstilError(
        f"Cannot write to standard output: {error.strerror}. Check that it is open, and that its "
        "disk has room."
    ) from None


class _Guarded:
    def __init__(self, stream: TextIO, on_failure: Callable[[OSError], None]) -> None:
        self._stream, self._on_failure = stream, on_failure

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        """Flushes, so that no failure waits for Python's exit."""
        try:
            # Click probes a stream with empty text, and would swallow the failure.
            if text != "":
                self._stream.write(text)
                self._stream.flush()
        except OSError as error:
            # What is left in the buffer would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            self._on_failure(error)
        return len(text)
