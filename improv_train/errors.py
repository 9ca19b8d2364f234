"""Failures that a user can act on. Each message is one line that names the cause."""

import sys
from textwrap import shorten
from typing import Self


class ImprovError(Exception):
    """The job could not be done."""

    @classmethod
    def missing(cls, module: str, extra: str) -> Self:
        """It names the extra's packages, as a wheel leaves no project folder to install them from."""
        from importlib.metadata import requires

        lines = [line.split(";") for line in requires("improv-toolkit") or () if ";" in line]
        wanted = [f'"{name.strip()}"' for name, marker in lines if marker.split()[-1].strip("'\"") == extra]
        command = (
            f'"{sys.executable}" -m pip install'
            if " " in sys.executable
            else f"{sys.executable} -m pip install"
        )
        return cls(f"{module} is not installed. For the {extra} extra, run: {command} {' '.join(wanted)}")


class UsageError(ImprovError):
    """A path or setting is wrong."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)


def one_line(error: BaseException) -> str:
    """A library's message, cut to fit inside one of ours."""
    return shorten(str(error), 300, placeholder=" ...") or type(error).__name__
