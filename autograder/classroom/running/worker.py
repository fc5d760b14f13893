"""The job that is the same in a local thread and on a Dask worker: run one student's plans."""

import hashlib
import threading
from contextlib import AbstractContextManager
from functools import cache
from importlib.metadata import version

from autograder.classroom.lesson import PACKAGE
from autograder.classroom.running.launching import Connection, launcher_for
from autograder.classroom.running.session import Session
from autograder.classroom.running.steps import Outcome, Plan, Setup
from autograder.errors import UsageError

_workers: dict[tuple[str, int], "Worker"] = {}  # by run and thread


@cache
def grader_fingerprint() -> str:
    """Changes with anything in the grader that could change a score."""
    digest = hashlib.sha256(version("torch").partition("+")[0].encode())
    for path in sorted(PACKAGE.rglob("*.py"), key=lambda path: path.parts):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


class Worker:
    def __init__(self, setup: Setup) -> None:
        if setup.grader != grader_fingerprint():
            raise UsageError("a worker has another version of backward-twice or torch than this machine")
        self.setup, self.launcher = setup, launcher_for(setup)
        self.proven = self.stopped = False
        self.busy = threading.Lock()

    def run(self, plans: list[Plan]) -> list[Outcome]:
        with self.busy:
            self._prove()
            return [Session(plan, self.setup.limits).run(self._kernel) for plan in plans]

    def stop(self) -> None:
        self.stopped = True
        while not self.busy.acquire(timeout=0.1):
            self.launcher.kill()
        self.launcher.close()
        self.busy.release()

    def _kernel(self) -> AbstractContextManager[Connection]:
        if self.stopped:
            raise UsageError("grading was stopped")
        return self.launcher.kernel()

    def _prove(self) -> None:
        """A broken lesson or machine must stop the run, not give a class zeros."""
        if self.proven or self.setup.reference is None:
            return
        for test, result in Session(self.setup.reference, self.setup.limits).run(self._kernel).tests.items():
            if not result.passed:
                raise UsageError(
                    f"the lesson's own answer fails {test} here: {result.stopped or result.error}"
                )
        self.proven = True


def run_plans(run: str, setup: Setup, plans: list[Plan]) -> list[Outcome]:
    key = run, threading.get_ident()
    if key not in _workers:
        _workers[key] = Worker(setup)
    return _workers[key].run(plans)


def stop_workers(run: str) -> None:
    for key in [key for key in list(_workers) if key[0] == run]:
        _workers.pop(key).stop()
