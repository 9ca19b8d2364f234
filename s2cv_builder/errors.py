"""The three sizes of failure: a run, a paper and a figure."""

import re
import sys
from enum import StrEnum


class BuildError(Exception):
    """The job could not be done. The message is one line that names the cause."""


class UsageError(BuildError):
    """A source, manifest or setting is wrong."""


def missing_extra(feature: str, extra: str) -> BuildError:
    """Its line names the packages, so that it works however the toolkit was installed."""
    from importlib.metadata import requires

    stated = (line.partition(";") for line in requires("improv-toolkit") or ())
    packages = (
        f'"{name.strip()}"' for name, _, marker in stated if re.search(rf"""['"]{extra}['"]""", marker)
    )
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return BuildError(f"{feature} needs the {extra} extra: {python} -m pip install {' '.join(packages)}")


class Cause(StrEnum):
    """Why a paper is not done; the `status` column of the papers table."""

    NO_OPEN_COPY = "no_open_copy"
    NOT_FOUND = "not_found"
    BLOCKED = "blocked"
    HOST_CLOSED = "host_closed"
    NETWORK = "network"
    UNREADABLE = "unreadable"
    HTML = "html"
    UNKNOWN_FORMAT = "unknown_format"
    CORRUPT = "corrupt"
    ENCRYPTED = "encrypted"
    SCANNED = "scanned"
    GARBLED = "garbled"
    WITHDRAWN = "withdrawn"
    NO_TEX = "no_tex"
    OVER_LIMIT = "over_limit"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    REMOVED = "removed"


# These say nothing about the paper itself, so the next run tries it again.
PASSING_CAUSES = frozenset({Cause.NO_OPEN_COPY, Cause.HOST_CLOSED, Cause.NETWORK, Cause.UNREADABLE})


class PaperError(Exception):
    """One paper cannot be built. It is recorded and the run goes on."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(cause, detail)  # both in args, so that it pickles out of a worker
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


class ListingError(BuildError):
    """A service did not give a listing."""

    def __init__(self, name: str, failure: PaperError) -> None:
        super().__init__(f"could not list {name}: {failure.detail}")
        self.failure = failure


class RenderError(Exception):
    """One figure cannot be drawn. It keeps its row, with this message, and its paper goes on."""


def plainly(error: Exception) -> str:
    """What msgspec says of a value, for someone who wrote a file and no program."""
    text = str(error).replace("Object missing required field", "it lacks").replace("Invalid enum", "unknown")
    return text.replace(" - at `$.", " in `")


def one_line(text: str) -> str:
    """Text from papers, servers and file names, without what a terminal would act on."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
