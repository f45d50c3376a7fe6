"""How a playback tells the rerun that it runs in which tools are safe to call."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

# Names a file to which each playback in the agent's processes adds the tools that it stands in for.
PLAYED_BACK = "TRACESTORE_PLAYED_BACK"


def announce_playback(tools: Iterable[str]) -> None:
    # Where it cannot be written, the rerun refuses the call, which is the safe side.
    if path := os.environ.get(PLAYED_BACK):
        with suppress(OSError), open(path, "a", encoding="utf-8") as file:
            file.writelines(f"{tool}\n" for tool in tools)
