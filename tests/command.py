"""Running the installed command as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]


def start(*arguments, program="cityrhythm", env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([BIN / program, *map(str, arguments)], env={**os.environ, **(env or {})}, **options)


def cityrhythm(*arguments, status=0, **options):
    with start(*arguments, **options) as process:
        try:
            stdout, stderr = process.communicate(timeout=600)
        finally:
            process.kill()
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(arguments, status, stdout, stderr)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found
