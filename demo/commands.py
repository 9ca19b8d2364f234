"""Runs the installed commands, as a user would."""

import shlex
import subprocess
import sys
from pathlib import Path


def run(program: str, *arguments: object) -> None:
    """Shows a command as one would type it, and runs it."""
    words = list(map(str, arguments))
    print(f"\n$ {shlex.join([program, *words])}", flush=True)
    if status := subprocess.run([Path(sys.executable).with_name(program), *words], check=False).returncode:
        sys.exit(status)
