"""A prompt cache can be read only once the reply that writes it has begun, so one agent of a wave goes first."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bugbot.drivers.base import Launch

_MAX_WAIT_SECONDS = 60


class Waves:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._leaders: dict[tuple[str, str | None], threading.Event] = {}

    @contextmanager
    def turn(self, launch: Launch) -> Iterator[Callable[[], None]]:
        """Wait while another agent writes this prompt's cache. Yields what to call when our own reply begins."""
        wave = (launch.shared_prompt, launch.model)
        ours = threading.Event()
        with self._lock:
            cached = self._leaders.setdefault(wave, ours)
        deadline = time.monotonic() + min(_MAX_WAIT_SECONDS, launch.seconds)
        while cached is not ours and not launch.stop.is_set() and time.monotonic() < deadline:
            if cached.wait(0.05):
                break
        try:
            yield cached.set
        finally:
            if cached is ours:  # caches expire, so the next agent with this prompt leads again
                with self._lock:
                    del self._leaders[wave]
                cached.set()
