"""A progress bar by bytes, on a terminal only."""

import contextlib
import sys
import threading
from collections.abc import Iterator


class Bar:
    """Workers report to it from their own threads."""

    def __init__(self) -> None:
        from tqdm import tqdm  # Slow to import, and only a terminal needs it.

        self._lock = threading.Lock()
        tqdm.set_lock(threading.RLock())  # Its own lock would import multiprocessing.
        self._bar = tqdm(
            total=0, unit="B", unit_scale=True, unit_divisor=1024, leave=False, delay=0.2, miniters=1
        )

    def close(self) -> None:
        self._bar.close()

    def expect(self, amount: int) -> None:
        with self._lock:
            self._bar.total = (self._bar.total or 0) + amount

    def advance(self, amount: int) -> None:
        with self._lock:
            self._bar.update(amount)


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Bar | None]:
    """None where stderr is not a terminal."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield None
        return
    with contextlib.closing(Bar()) as bar:
        yield bar
