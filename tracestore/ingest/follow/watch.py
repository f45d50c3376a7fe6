"""Says when to look at which files."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress

import watchfiles

# A burst of writes counts as one once it pauses, and a steady stream is looked at every tick.
_PAUSE_MS, _TICK_MS = 30, 150
# Network drives and mounts in containers send no notifications.
RESCAN_SECONDS = 5.0
_POLL_SECONDS = 1.0


class Watcher:
    """Folders are watched by notification. A named file is looked at every tick, which survives its replacement."""

    def __init__(self, paths: Sequence[str], leave_out: str, warn: Callable[[str], None]) -> None:
        self.stopped = False
        self._paths = paths
        self._leave_out = os.path.join(os.path.realpath(leave_out), "")
        self._warn = warn
        self._rescan_seconds = RESCAN_SECONDS

    def changes(self) -> Iterator[set[str] | None]:
        """Every tick until `stopped`: the files that may have changed, or None for all."""
        while not self.stopped:
            folders = self._folders()
            rescan_at = 0.0  # At once, for what was written before watching began.
            with closing(self._notifications(list(folders))) as notifications:
                for changed in notifications:
                    if self.stopped or self._folders() != folders:
                        break
                    if (started := time.monotonic()) < rescan_at:
                        yield changed | {os.path.realpath(path) for path in self._paths if os.path.isfile(path)}
                        continue
                    yield None
                    # A huge tree must not keep a core busy.
                    took = time.monotonic() - started
                    rescan_at = time.monotonic() + min(60, max(self._rescan_seconds, 5 * took))

    def _folders(self) -> dict[str, int]:
        """With their inodes, since one that is made anew must be watched anew."""
        folders = {}
        for path in filter(os.path.isdir, self._paths):
            with suppress(OSError):
                folders[os.path.realpath(path)] = os.stat(path).st_ino
        return folders

    def _notifications(self, folders: list[str]) -> Generator[set[str]]:
        try:
            if folders:
                for changes in watchfiles.watch(
                    *folders,
                    watch_filter=None,
                    debounce=_TICK_MS,
                    step=_PAUSE_MS,
                    rust_timeout=_TICK_MS,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    yield {path for _, path in changes if not self._is_noise(path)}
        except (OSError, RuntimeError) as error:
            self._warn(f"changes cannot be watched for ({error}), so the folders are scanned instead")
            self._rescan_seconds = _POLL_SECONDS
        while True:
            time.sleep(_TICK_MS / 1000)
            yield set()

    def _is_noise(self, path: str) -> bool:
        return path.startswith(self._leave_out) or path.endswith("-shm")
