"""Where chunks run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import torch
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from instil.studies.chunks import Measurements, run_chunk
from instil.studies.plan import Chunk, Plan


class Executor(Protocol):
    def run(self, plan: Plan, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Measurements]]:
        """Each chunk with its result, as it ends."""


@dataclass(frozen=True)
class LocalPool:
    jobs: int

    def run(self, plan: Plan, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Measurements]]:
        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(
                min(self.jobs, len(chunks)), return_as="generator_unordered", batch_size=1
            )
            return pool(delayed(run_on_one_thread)(plan, chunk) for chunk in chunks)


def run_on_one_thread(plan: Plan, chunk: Chunk) -> tuple[Chunk, Measurements]:
    with one_thread():
        return chunk, run_chunk(plan, chunk)


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads would be slower on networks this small, and would change the rounding."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
