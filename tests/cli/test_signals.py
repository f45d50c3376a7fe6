import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import DEMO, TRACESTORE


@pytest.mark.parametrize(
    ("ending", "status"), [("hang-up", -signal.SIGHUP), ("ignored hang-up", 129), ("terminate", 143)]
)
def test_the_tui_ends_with_its_terminal_and_leaves_nothing(tmp_path, ending, status):
    (scratch := tmp_path / "scratch").mkdir()
    ours, theirs = pty.openpty()
    environment = os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"}
    command = [TRACESTORE, "tui", DEMO / "failed-fetch.jsonl"]
    tui = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    try:
        os.close(theirs)
        shown = b""
        while b"quit" not in shown:
            shown += os.read(ours, 65536)
        assert list(scratch.iterdir())
        if ending == "terminate":
            tui.terminate()
            while b"\x1b[?1049l" not in shown:  # The terminal gets its own screen back.
                shown += os.read(ours, 65536)
        elif ending == "hang-up":
            tui.send_signal(signal.SIGHUP)
        else:
            os.close(ours)  # It is not the controlling terminal, so no signal is sent.
        assert (tui.wait(30), list(scratch.iterdir())) == (status, [])
    finally:
        tui.kill()
        if ending != "ignored hang-up":
            os.close(ours)


def test_a_system_without_file_locks_is_told_to_use_wsl():
    script = "import sys; sys.modules['fcntl'] = None; from tracestore.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "check", DEMO], capture_output=True, text=True)
    assert done.returncode == 2 and "inside WSL" in done.stderr
