"""Worker threads that share one queue of jobs across all files."""

import contextlib
import heapq
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_MOST_DEFAULT_WORKERS = 8  # Each worker holds buffers, and Python-level work stops scaling about here.
_MOST_PIECES_AHEAD = 4
_JOIN_SECONDS = 0.2  # A wait with no time-out cannot be interrupted on Windows.

Job = Callable[[], object]
Consumer = Callable[[bytes], None]


class Progress(Protocol):
    def expect(self, amount: int) -> None: ...
    def advance(self, amount: int) -> None: ...


class Cancelled(Exception):
    """Unwinds a job whose pool has been stopped."""


class _Queued(NamedTuple):
    """Sorts the costliest job first, and otherwise the earliest."""

    negated_cost: int
    number: int
    job: Job


def default_workers() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_WORKERS)
    return min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS)


class Pool:
    """Runs the costliest job first. Leaving the `with` block waits for all jobs, or stops them on error.

    Jobs that spend their time in Python would fight over the GIL, so the first worker takes those
    while the others inflate and hash, which release it.
    """

    def __init__(self, workers: int | None = None, progress: Progress | None = None) -> None:
        self._progress = progress
        self._python_jobs: list[_Queued] = []
        self._native_jobs: list[_Queued] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._closed = False
        self._stopped = False
        self._failure: BaseException | None = None
        self._spare_cores = threading.Semaphore(0)  # One for each worker that has run out of jobs.

        self._threads = [self._worker(self._python_jobs, self._native_jobs)]
        for _ in range(1, workers or default_workers()):
            self._threads.append(self._worker(self._native_jobs, self._python_jobs))

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._changed:
            self._closed = True
            if error is not None:
                self._stopped = True
            self._changed.notify_all()
        if error is not None:
            return
        try:
            for thread in self._threads:
                while thread.is_alive():
                    thread.join(_JOIN_SECONDS)
        finally:
            self._stopped = True
        if self._failure:
            raise self._failure

    def submit(self, job: Job, cost: int, holds_gil: bool = False) -> None:
        """`cost` is the number of bytes that could be inflated in the job's time."""
        queue = self._python_jobs if holds_gil else self._native_jobs
        with self._changed:
            heapq.heappush(queue, _Queued(-cost, next(self._numbers), job))
            self._changed.notify()

    def expect(self, amount: int) -> None:
        if self._progress:
            self._progress.expect(amount)

    def advance(self, amount: int) -> None:
        """Jobs call this as they read, which is also where they learn of a stop."""
        if self._stopped:
            raise Cancelled
        if self._progress and amount:
            self._progress.advance(amount)

    @contextlib.contextmanager
    def relay(self, consume: Consumer) -> Iterator[Consumer]:
        """Hands pieces to `consume` in order. Once a core is spare, that runs beside the caller's work."""
        with contextlib.ExitStack() as stack:
            helper: ThreadPoolExecutor | None = None
            pending: deque[Future[None]] = deque()

            def hand_over(piece: bytes) -> None:
                nonlocal helper
                helper = helper or self._borrow_core(stack)
                if not helper:
                    consume(piece)
                    return
                pending.append(helper.submit(consume, piece))
                if len(pending) > _MOST_PIECES_AHEAD:
                    pending.popleft().result()

            yield hand_over
            for future in pending:
                future.result()

    def _borrow_core(self, stack: contextlib.ExitStack) -> "ThreadPoolExecutor | None":
        if not self._spare_cores.acquire(blocking=False):
            return None
        from concurrent import futures  # It imports logging, which takes 5 ms.

        stack.callback(self._spare_cores.release)
        return stack.enter_context(futures.ThreadPoolExecutor(1))

    def _worker(self, preferred: list[_Queued], other: list[_Queued]) -> threading.Thread:
        return threading.Thread(target=self._work, args=(preferred, other), daemon=True)

    def _work(self, preferred: list[_Queued], other: list[_Queued]) -> None:
        try:
            while job := self._take(preferred, other):
                job()
            self._spare_cores.release()
        except Cancelled:
            pass
        except BaseException as error:  # Raised again on the thread that waits.
            self._failure = self._failure or error
            self._stopped = True

    def _take(self, preferred: list[_Queued], other: list[_Queued]) -> Job | None:
        with self._changed:
            while not self._stopped:
                if preferred or other:
                    return heapq.heappop(preferred or other).job
                if self._closed:
                    break
                self._changed.wait()
        return None
