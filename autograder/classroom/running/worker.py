"""The job that is the same in a local thread and on a Dask worker: run one student's plans."""

import hashlib
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from autograder.classroom.lesson import PACKAGE
from autograder.classroom.running.launching import Connection, launcher_for
from autograder.classroom.running.session import Session
from autograder.classroom.running.steps import Outcome, Plan, Result, Run, Setup, Trial
from autograder.errors import UsageError

_SHORT = 500  # characters; a longer guess is not worth the memory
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
        self.guesses: dict[Trial, Result] = {}
        self.busy = threading.Lock()

    def run(self, plans: list[Plan]) -> list[Outcome]:
        with self.busy:
            self._prove()
            return [self._carry_out(plan) for plan in plans]

    def stop(self) -> None:
        self.stopped = True
        while not self.busy.acquire(timeout=0.1):
            self.launcher.kill()
        self.launcher.close()
        self.busy.release()

    def _carry_out(self, plan: Plan) -> Outcome:
        """Guesses are tested where no student's code has run, so each needs testing only once a class."""
        guesses = [step for step in plan.steps if isinstance(step, Trial) and step.literal]
        known = {guess.test: self.guesses[guess] for guess in guesses if guess in self.guesses}
        if new := [guess for guess in guesses if guess.test not in known]:
            cells = [
                s for s in plan.steps if isinstance(s, Run) and any(s.position == g.position for g in new)
            ]
            fresh = self._session(Plan(plan.given, {}, (*cells, *new)))
            if fresh.abandoned:
                return fresh
            known |= fresh.tests
            self.guesses |= {
                g: known[g.test] for g in new if not known[g.test].stopped and len(g.literal) < _SHORT
            }
        outcome = self._session(
            replace(plan, steps=tuple(step for step in plan.steps if step not in guesses))
        )
        outcome.tests |= known
        return outcome

    def _session(self, plan: Plan) -> Outcome:
        return Session(plan, self.setup.limits).run(self._kernel)

    def _kernel(self) -> AbstractContextManager[Connection]:
        if self.stopped:
            raise UsageError("grading was stopped")
        return self.launcher.kernel()

    def _prove(self) -> None:
        """A broken lesson or machine must stop the run, not give a class zeros."""
        if self.proven or self.setup.reference is None:
            return
        for test, result in self._carry_out(self.setup.reference).tests.items():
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
