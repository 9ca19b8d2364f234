"""The commands of the filter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from typer import Argument, Option

from s2cv_builder.cli.options import ClipModel, FilterName, Prompts, Threshold
from s2cv_builder.errors import BuildError
from s2cv_builder.filter_settings import DEFAULT, DEFAULT_PROMPTS, FilterSettings


def filter_figures(
    source: Annotated[
        str,
        Argument(metavar="INPUT", help="A built dataset, an image, a WebDataset shard, or a folder of them."),
    ],
    out: Annotated[
        str, Option(metavar="PATH", help="A .csv or .parquet table; for a built dataset, also a new folder.")
    ],
    filter_name: FilterName = DEFAULT,
    threshold: Threshold = FilterSettings.threshold,
    prompts: Prompts = None,
    clip_model: ClipModel = None,
) -> None:
    """Judge images or figures, into a table or a new dataset."""
    settings = FilterSettings(filter_name, threshold, prompts, clip_model)
    from s2cv_builder.cli import reports
    from s2cv_builder.filter import api

    if api.is_table(out):
        with _counting() as count:
            scored = api.score_images(source, out, settings, on_progress=count)
        unjudged = f", {scored.unjudged:,} not judged" if scored.unjudged else ""
        typer.echo(
            f"{scored.with_image:,} with an image, {scored.without_image:,} without{unjudged}; in {out}"
        )
        if not scored.with_image + scored.without_image:
            raise BuildError("no image could be judged")
        return
    with _counting() as count:
        result = api.filter_dataset(source, out, settings, on_progress=count)
    typer.echo("\n".join(reports.describe_dataset(result.dataset)))
    typer.echo(f"Dropped now: {result.newly_dropped:,}")
    if result.admitted_without_pixels:
        typer.echo(
            f"Passing now, but without pixels: {result.admitted_without_pixels:,}. "
            "To have them, build from the papers into a new folder with these settings."
        )


def refit(
    folder: Annotated[str, Argument(metavar="DIR", help="The dataset whose verdicts were corrected.")],
    corrections: Annotated[
        list[str], Argument(metavar="CORRECTIONS", help="CSV files with the columns key and has_image.")
    ],
    out: Annotated[str, Option(metavar="FILE", help="The model to write, for --filter.")],
) -> None:
    """Fit the filter to your corrections."""
    from s2cv_builder.filter import api

    result = api.refit_filter(folder, corrections, out)
    typer.echo(
        f"Corrections followed: {result.followed_after:,} of {result.corrections:,} "
        f"(by the default filter: {result.followed_before:,})\n"
        f"Other verdicts changed: {result.others_changed:,} of {result.others:,}"
    )
    if result.without_picture:
        typer.echo(f"Passed over, as the filter has no picture of them: {result.without_picture:,}")
    typer.echo(f"Use it with --filter {out}")


def print_prompts() -> None:
    """Print the clip filter's prompts, to save and edit."""
    typer.echo(DEFAULT_PROMPTS.read_text("utf-8"), nl=False)


@contextmanager
def _counting() -> Iterator[Callable[[int], None]]:
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from s2cv_builder.cli.display import warnings_shown

    columns = SpinnerColumn(), "{task.completed:,} judged", TimeElapsedColumn()
    with (
        warnings_shown() as console,
        Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as progress,
    ):
        task = progress.add_task("", total=None)
        yield lambda judged: progress.advance(task, judged)
