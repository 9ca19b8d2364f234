"""Takes the commands and the code out of a Markdown page, and runs them as a reader would."""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^```(?P<language>\w*)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE
)


def blocks(page, language):
    """The fenced blocks of a page such as "docs/filter.md", as a list for each heading that has any."""
    found, heading = defaultdict(list), None
    for match in HEADING_OR_BLOCK.finditer((ROOT / page).read_text("utf-8")):
        heading = match["heading"] or heading
        if match["language"] == language:
            found[heading].append(match["code"])
    return dict(found)


def commands(page):
    """The commands of the `sh` blocks by heading, each on one line and without its comment."""

    def lines(codes):
        joined = re.sub(r"\s*\\\n\s*", " ", "".join(codes))
        return list(filter(None, (re.sub(r"(^|\s+)# .*", "", line) for line in joined.splitlines())))

    return {heading: lines(codes) for heading, codes in blocks(page, "sh").items()}


def run_python(page, heading, folder, **names):
    """Run a section's Python in `folder`, with `names` defined beforehand. Returns all that it defines."""
    with chdir(folder):
        for code in blocks(page, "python")[heading]:
            exec(compile(code, f"{page}: {heading}", "exec"), names)
    return names


class Terminal:
    """A shell in `folder`, with this Python's commands on its path."""

    def __init__(self, folder, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.folder = folder
        self.environment = os.environ | {"PATH": path} | variables

    def run(self, command):
        """What the command printed, on both streams. It must succeed."""
        program, *arguments = shlex.split(command)
        if program == "export":
            self.environment |= dict(argument.split("=", 1) for argument in arguments)
            return ""
        result = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, f"{command}\n{result.stdout}"
        return result.stdout

    def follow(self, page, heading, replacing=None):
        """Run a section's commands but for installations, and return what each printed.

        `replacing` fills in placeholders. Each must occur, so that a test cannot drift from its page.
        """
        lines = [line for line in commands(page)[heading] if not line.startswith("pip install")]
        for placeholder, value in (replacing or {}).items():
            assert any(placeholder in line for line in lines), f"{page}, {heading}: no {placeholder}"
            lines = [line.replace(placeholder, str(value)) for line in lines]
        return [self.run(line) for line in lines]
