"""Where the workers are: threads here, each driving its own kernels, or a Dask cluster."""

import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from autograder.classroom.running import sandbox
from autograder.classroom.running.steps import Outcome, Plan, Setup
from autograder.classroom.running.worker import run_plans, stop_workers
from autograder.errors import UsageError

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


@dataclass
class Pool:
    executor: Executor
    run: str
    setup: Setup
    size: int
    unsandboxed: set[str]  # the reasons, if any worker lacks a sandbox

    def submit(self, plans: list[Plan]) -> Future[list[Outcome]]:
        return self.executor.submit(run_plans, self.run, self.setup, plans)


@contextmanager
def local_pool(setup: Setup, size: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(size)
    pool = Pool(executor, uuid.uuid4().hex, setup, size, {sandbox.why_unavailable()} - {""})
    try:
        for _ in range(size):
            pool.submit([])  # the parents warm up while the caller opens the gradebook
        yield pool
    finally:
        drained = ThreadPoolExecutor(1).submit(executor.shutdown, cancel_futures=True)
        while not drained.done():
            stop_workers(pool.run)
            wait([drained], timeout=0.1)
        stop_workers(pool.run)


@contextmanager
def dask_pool(setup: Setup, address: str) -> Iterator[Pool]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            reasons = set(client.run(why_unsandboxed).values()) - {""}
        except TimeoutError:
            raise UsageError(f"the Dask scheduler at {address} has no workers") from None
        except Exception as error:
            raise UsageError(f"each Dask worker needs backward-twice[cluster] installed: {error!r}") from None
        run = uuid.uuid4().hex
        try:
            yield Pool(client.get_executor(pure=False), run, setup, sum(client.nthreads().values()), reasons)
        finally:
            with suppress(OSError):
                client.run(stop_workers, run, on_error="ignore")


def why_unsandboxed() -> str:
    return sandbox.why_unavailable()
