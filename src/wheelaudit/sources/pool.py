"""Worker threads that share one queue of jobs across all files."""

import contextlib
import heapq
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, Protocol, Self

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_MOST_DEFAULT_WORKERS = 8  # Each worker holds buffers, and Python-level work stops scaling about here.
_MOST_PIECES_AHEAD = 4

Job = Callable[[], None]


class Progress(Protocol):
    def expect(self, amount: int) -> None: ...
    def advance(self, amount: int) -> None: ...


class Cancelled(Exception):
    """Unwinds a job whose pool has been stopped."""


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_WORKERS)


class Pool:
    """Runs the costliest job first. Leaving the `with` block waits for all jobs, or stops them on error.

    Jobs that spend their time in Python would fight over the GIL, so the first worker takes those
    while the others inflate and hash, which release it.
    """

    def __init__(self, workers: int | None = None, progress: Progress | None = None) -> None:
        self._progress = progress
        self._queues: dict[bool, list[tuple[int, int, Job]]] = {False: [], True: []}
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._closed = self._stopped = False
        self._failure: BaseException | None = None
        self._spare = threading.Semaphore(0)  # One for each worker that has run out of jobs.
        self._threads = [
            threading.Thread(target=self._work, args=(number == 0,), daemon=True)
            for number in range(workers or default_workers())
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._changed:
            self._closed = True
            self._stopped |= error is not None
            self._changed.notify_all()
        try:
            for thread in self._threads:
                while thread.is_alive() and error is None:
                    thread.join(0.2)  # A wait with no time-out cannot be interrupted on Windows.
        finally:
            self._stopped = True
        if self._failure and error is None:
            raise self._failure

    def submit(self, job: Job, cost: int, holds_gil: bool = False) -> None:
        with self._changed:
            heapq.heappush(self._queues[holds_gil], (-cost, next(self._order), job))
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
    def relay(self, consume: Callable[[bytes], None]) -> Iterator[Callable[[bytes], None]]:
        """Hands pieces to `consume` in order. Once a core is spare, that runs beside the caller's work."""
        with contextlib.ExitStack() as stack:
            helper: ThreadPoolExecutor | None = None
            pending: deque[Future[None]] = deque()

            def hand_over(piece: bytes) -> None:
                nonlocal helper
                if not helper and self._spare.acquire(blocking=False):
                    from concurrent import futures

                    stack.callback(self._spare.release)
                    helper = stack.enter_context(futures.ThreadPoolExecutor(1))
                if not helper:
                    consume(piece)
                    return
                pending.append(helper.submit(consume, piece))
                if len(pending) > _MOST_PIECES_AHEAD:
                    pending.popleft().result()

            yield hand_over
            for future in pending:
                future.result()

    def _work(self, prefers_gil_jobs: bool) -> None:
        try:
            while job := self._take(prefers_gil_jobs):
                job()
            self._spare.release()
        except Cancelled:
            pass
        except BaseException as error:  # Raised again on the thread that waits.
            self._failure = self._failure or error
            self._stopped = True

    def _take(self, prefers_gil_jobs: bool) -> Job | None:
        with self._changed:
            while not self._stopped:
                if queue := self._queues[prefers_gil_jobs] or self._queues[not prefers_gil_jobs]:
                    return heapq.heappop(queue)[2]
                if self._closed:
                    break
                self._changed.wait()
        return None
