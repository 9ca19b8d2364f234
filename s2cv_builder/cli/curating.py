"""The commands that show, check and publish a dataset."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from s2cv_builder.cli.options import Folder
from s2cv_builder.errors import BuildError

MOST_FILES_NAMED = 5


def gallery(
    folder: Folder,
    port: Annotated[int, Option(metavar="N", help="On 127.0.0.1; 0 takes a free one.")] = 0,
    corrections: Annotated[
        str | None,
        Option(metavar="FILE", help="Where your labels are saved.  [default: DIR/corrections.csv]"),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Look through the figures, and correct the filter."""
    import webbrowser

    from s2cv_builder.gallery.server import serve_gallery

    with serve_gallery(folder, port, corrections) as url, suppress(KeyboardInterrupt):
        typer.echo(f"The gallery is at {url} until you press Ctrl-C.")
        if browser:
            webbrowser.open(url)
        while True:
            time.sleep(3600)  # unlike waiting on a lock, Ctrl-C ends this on every system


def verify(folder: Folder) -> None:
    """Check the tables, shards and checksums against each other. Damage gives exit status 1."""
    from s2cv_builder.verify import verify_dataset

    result = verify_dataset(folder)
    for problem in result.problems:
        typer.echo(f"{problem.file} {problem.description}")
    if files := sorted({problem.file for problem in result.problems}):
        others = f" and {len(files) - MOST_FILES_NAMED:,} more" if files[MOST_FILES_NAMED:] else ""
        raise BuildError(f"{folder} is damaged: {', '.join(files[:MOST_FILES_NAMED])}{others}")
    typer.echo(
        f"No damage. Shards: {result.shards:,}, samples: {result.samples:,}, figures: {result.figures:,}."
    )


def release(folder: Folder) -> None:
    """Write the link release. It rebuilds the samples, and has no pixels."""
    from s2cv_builder import api
    from s2cv_builder.cli import display, reports

    with display.warnings_shown():
        typer.echo("\n".join(reports.describe_release(api.release(folder))))


def remove(
    folder: Folder,
    papers: Annotated[list[str], Argument(metavar="PAPER", help="A paper_id, an arXiv id, a DOI or a URL.")],
) -> None:
    """Delete every copy of these papers' figures, for good."""
    from s2cv_builder import api
    from s2cv_builder.cli import display, reports

    with display.warnings_shown():
        typer.echo("\n".join(reports.describe_removal(api.remove(folder, papers))))


def inspect(
    paper: Annotated[Path, Argument(metavar="PAPER", help="A PDF or a LaTeX source archive.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: inspect-NAME]")] = None,
) -> None:
    """Draw a paper's figure and caption boxes, with the verdicts."""
    from s2cv_builder.inspection import inspect_paper

    pictures = inspect_paper(paper, out or Path(f"inspect-{paper.stem.removesuffix('.tar')}"))
    typer.echo("\n".join([str(picture) for picture in pictures]))
