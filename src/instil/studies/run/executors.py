"""Where chunks run."""

import os
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import psutil
import torch
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from instil.errors import InstilError
from instil.studies.plan.plan import Chunk, Measurements, Plan
from instil.studies.run.chunks import run_chunk

Results = Iterator[tuple[Chunk, Measurements]]

RESUME = "To resume from its folder, run the study again, without --overwrite."

_PROCESS = threading.RLock()


class Executor(Protocol):
    def run(self, plan: Plan, chunks: Sequence[Chunk]) -> AbstractContextManager[Results]:
        """Start the chunks, and yield each with its result as it ends. Exiting stops the work."""


@dataclass(frozen=True)
class LocalPool:
    jobs: int

    @contextmanager
    def run(self, plan: Plan, chunks: Sequence[Chunk]) -> Iterator[Results]:
        jobs = max(1, min(self.jobs, len(chunks)))
        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(jobs, return_as="generator_unordered", batch_size=1)
            results = pool(delayed(_run_for)(os.getpid(), plan, chunk) for chunk in chunks)
        try:
            yield results
        except BrokenExecutor as error:
            raise InstilError(
                "A worker process died, perhaps because it ran out of memory. If that happens "
                f"again, use fewer --jobs. {RESUME}"
            ) from error
        finally:
            # joblib warns that tasks were cancelled, which is intended here.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                results.close()


def _run_for(parent: int, plan: Plan, chunk: Chunk) -> tuple[Chunk, Measurements]:
    if os.getpid() != parent:
        _end_with(parent)
    with one_thread():
        return chunk, run_chunk(plan, chunk)


@cache
def _end_with(parent: int) -> None:
    """Make this worker exit when the study's process dies, so that it is not left running."""

    def watch() -> None:
        # Not os.getppid, which on Windows outlives the parent.
        with suppress(psutil.NoSuchProcess):
            study = psutil.Process(parent)
            while study.is_running() and study.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread. More would be slower on small networks, and change the rounding.

    Other threads wait their turn, since torch has one random generator for the whole process.
    """
    with _PROCESS:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with threadpool_limits(1):
                yield
        finally:
            torch.set_num_threads(threads)
