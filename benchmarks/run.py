"""Runs every speed benchmark, one after another. Use a quiet machine, and allow about ten minutes."""

import subprocess
import sys
from pathlib import Path


def main() -> None:
    for name in ("ingest", "research", "recording", "follow", "rerun", "tui", "diff"):
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)


if __name__ == "__main__":
    main()
