"""The live display of a build."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from s2cv_builder.cli.reports import describe_progress
from s2cv_builder.errors import one_line
from s2cv_builder.progress import Progress
from s2cv_builder.records import PENDING

LOG_INTERVAL_S = 30.0  # between lines of progress, where the output is a file


@contextmanager
def warnings_shown() -> Iterator[Console]:
    """Prints the package's warnings on standard error, above any live display on the console yielded."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(f"warning: {one_line(record.getMessage())}", style="yellow")

    logger, handler = logging.getLogger("s2cv_builder"), Warnings()
    logger.addHandler(handler)
    try:
        yield console
    finally:
        logger.removeHandler(handler)


@contextmanager
def live_progress() -> Iterator[Callable[[Progress], None]]:
    """Yields the function to report progress to."""
    logged_at = time.monotonic()

    def log_line(progress: Progress) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= LOG_INTERVAL_S:
            logged_at = time.monotonic()
            console.print("; ".join(describe_progress(progress)))

    def redraw(progress: Progress) -> None:
        bar = ProgressBar(
            progress.listed or None, progress.listed - progress.papers.get(PENDING, 0), width=60
        )
        live.update(Group(bar, Text("\n" + "\n".join(describe_progress(progress)))), refresh=True)

    with warnings_shown() as console:
        if console.is_interactive:
            with Live(console=console, transient=True, auto_refresh=False) as live:
                yield redraw
        else:
            yield log_line
