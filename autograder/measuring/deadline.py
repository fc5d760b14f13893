"""Stops code that never ends."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")
_RETRY_SECONDS = 0.2


class Stopped(BaseException):
    """Not an Exception, so that the running code's own `except Exception` lets it through."""


def run_with_deadline(action: Callable[[], Result], seconds: float) -> Result:
    """Raises Stopped inside `action` once the time is up, and again until it gives way."""
    thread = threading.get_ident()
    # A signal also ends a sleep, but only the main thread of a Unix process can take one.
    by_signal = hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
    finished = threading.Event()
    alarms = 0

    def on_alarm(_number: int, frame: FrameType | None) -> None:
        nonlocal alarms
        frames = _frames_inside(frame)
        if frames:
            alarms += 1
            if alarms > 1:
                _stop_at_next_line(frames)
            raise Stopped

    def watch() -> None:
        wait = seconds
        while not finished.wait(wait):
            wait = _RETRY_SECONDS
            if by_signal:
                signal.pthread_kill(thread, signal.SIGALRM)
            else:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Stopped))

    tracer = sys.gettrace()
    handler = signal.signal(signal.SIGALRM, on_alarm) if by_signal else None
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return _call(action)
    finally:
        finished.set()
        watcher.join()
        if by_signal:
            signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if alarms > 1:
            sys.settrace(tracer)


def _call(action: Callable[[], Result]) -> Result:
    return action()


def _frames_inside(frame: FrameType | None) -> list[FrameType]:
    frames: list[FrameType] = []
    while frame is not None:
        if frame.f_code is _call.__code__:
            return frames
        frames.append(frame)
        frame = frame.f_back
    return []


def _stop_at_next_line(frames: list[FrameType]) -> None:
    # A bare `except:` has swallowed the first alarm. Its handler's first line is outside the `try`.
    def on_event(_frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "line":
            raise Stopped
        return on_event

    for frame in frames:
        if not frame.f_globals.get("__name__", "").startswith(("torch", "autograder", "contextlib")):
            frame.f_trace = on_event
    sys.settrace(lambda *_event: None)
