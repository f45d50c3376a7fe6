"""Where the known agents keep their logs."""

from __future__ import annotations

import os
from pathlib import Path

from tracestore.ingest.formats import Formats
from tracestore.settings import NO_SETTINGS


def default_folders() -> dict[Path, str]:
    """Each place, whether or not it exists, with its format's name."""
    adapters = Formats(NO_SETTINGS).adapters
    # A value such as DSH_HOME='~/x' that no shell has expanded is expanded by the agents themselves.
    environment = {name: os.path.expanduser(value) for name, value in os.environ.items()}
    return {place: adapter.name for adapter in adapters for place in adapter.default_folders(Path.home(), environment)}
