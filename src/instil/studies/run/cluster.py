"""Chunks on a Dask cluster."""

import logging
import pickle
import pkgutil
import platform
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import cloudpickle

from instil.errors import InstilError, notify
from instil.studies.plan.plan import Chunk, Measurements, Plan
from instil.studies.run.chunks import run_chunk
from instil.studies.run.executors import RESUME, Results, one_thread

try:
    import distributed
except ImportError:
    raise InstilError("A cluster needs Dask. Install it: pip install 'instil[dask]'.") from None

_SECONDS_TO_CONNECT = 10
_PACKAGES = ("instil", "torch", "numpy", "pandas", "scipy", "scikit-learn")
"""The packages whose versions must match on every worker."""


@dataclass(frozen=True)
class Cluster:
    scheduler: Any
    """An address, a `distributed.Client` or a cluster."""

    @contextmanager
    def run(self, plan: Plan, chunks: Sequence[Chunk]) -> Iterator[Results]:
        with ExitStack() as stack:
            client = self.scheduler
            if not isinstance(client, distributed.Client):
                # It would log a lost scheduler as a traceback, ahead of the message below.
                stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
                client = stack.enter_context(self._connect())
            _check_machines(client)
            _advise(list(client.nthreads().values()))
            # The plan is sent as a task, since scattered data is lost if its workers die. Each
            # worker fetches it once.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                packed = client.submit(bytes, cloudpickle.dumps(plan), pure=False)
            submit = partial(client.submit, _run, _versions(), packed, pure=False)
            futures = {submit(chunk, priority=-n): chunk for n, chunk in enumerate(chunks)}
            stack.callback(_cancel, client, [*futures, packed])
            ended = distributed.as_completed(futures, loop=client.loop)
            yield ((futures[future], _result(future)) for future in ended)

    def _connect(self) -> Any:
        try:
            return distributed.Client(
                self.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise InstilError(
                f"No Dask scheduler answers at {self.scheduler!r} ({error}). Start one with "
                "`dask scheduler`, and pass the address that it prints."
            ) from None


def _check_machines(client: Any) -> None:
    """Check that the scheduler can import Instil, and that the workers' versions match ours.

    Only functions of the standard library are sent, since any machine can unpickle them.
    """
    try:
        # The scheduler unpickles each task, and so imports this module.
        client.run_on_scheduler(pkgutil.resolve_name, f"{__name__}:__name__")
    except ImportError as error:
        raise InstilError(
            f"The Dask scheduler cannot import Instil ({error}). Install Instil "
            f"{version('instil')} there too, and start it again."
        ) from None
    expected = _versions()
    for name in expected:
        asked = (platform.python_version,) if name == "python" else (version, name)
        for found in client.run(*asked, on_error="return").values():
            _check_version(name, found, expected[name])


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def _check_version(name: str, found: str | Exception, expected: str) -> None:
    def release(number: str) -> str:
        # Builds of torch such as +cpu may mix, and so may Python's patch releases.
        return number.rpartition(".")[0] if name == "python" else number.partition("+")[0]

    if isinstance(found, Exception) or release(found) != release(expected):
        has = f"lacks {name}" if isinstance(found, Exception) else f"has {name} {found}"
        raise InstilError(
            f"A Dask worker {has}, and this machine has {expected}. Install {name} "
            f"{release(expected)} on every worker, and start them again."
        )


def _advise(threads: list[int]) -> None:
    if not threads:
        notify("The Dask scheduler has no workers. The study waits for some to join.")
    elif max(threads) > 1:
        notify(
            "Each Dask worker runs one chunk at a time, whatever its threads. To use every core, "
            "start a worker for each, with --nthreads 1 (in Python, threads_per_worker=1)."
        )


def _cancel(client: Any, futures: list[Any]) -> None:
    if client.status == "running":
        client.cancel(futures)


def _result(future: Any) -> Measurements:
    try:
        return future.result()
    except distributed.KilledWorker:
        raise InstilError(
            "One chunk killed every Dask worker that tried it. Give each worker 2 GB of memory."
        ) from None
    except ModuleNotFoundError as error:
        raise InstilError(f"A Dask worker lacks {error.name!r}. Install it there.") from None
    except distributed.CancelledError:
        raise InstilError(f"The Dask scheduler stopped, or cancelled the work. {RESUME}") from None


def _run(expected: Mapping[str, str], packed: bytes, chunk: Chunk) -> Measurements:
    # A worker may have joined since the study began.
    for name, found in _versions().items():
        _check_version(name, found, expected[name])
    with one_thread():
        return run_chunk(pickle.loads(packed), chunk)
