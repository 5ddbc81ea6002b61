"""Runs commands as a user would, with the virtual environment's programs on the path."""

import os
import subprocess
import sys
from pathlib import Path

from tests.servers import logged_crashes

TOOLS = Path(sys.executable).parent
ENV = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}


def output(*command, env=ENV, cwd=None):
    """What the command prints. It must succeed, and must not have survived a crash."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=env, cwd=cwd)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert not logged_crashes(done.stderr)
    assert "Traceback" not in done.stderr, done.stderr[-3000:]  # A script that uses the library logs in plain text.
    return done.stdout
