"""The commands that make a dataset."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from s2cv_builder.cli.options import (
    Bulk,
    Cache,
    ClipModel,
    FigureLists,
    FilterName,
    Folder,
    Limit,
    Prompts,
    Refresh,
    Sources,
    Threshold,
    Venues,
    Workers,
    Years,
)
from s2cv_builder.errors import BuildError, UsageError
from s2cv_builder.filter_settings import DEFAULT, FilterSettings
from s2cv_builder.package_data import data_folder
from s2cv_builder.settings import LICENCES, BuildSettings, ExtractSettings, Limits, RunOptions

if TYPE_CHECKING:
    from s2cv_builder.laion.download import LaionProgress

INTERRUPTED = 130


def build(
    sources: Sources,
    out: Annotated[str, Option(metavar="DIR", help="The dataset folder, on disk or at s3://.")],
    keep: Annotated[Literal["images", "all"], Option(help="With all, plots and diagrams too.")] = "images",
    workers: Workers = None,
    limit: Limit = None,
    venues: Venues = None,
    years: Years = None,
    figure_list: FigureLists = None,
    filter_name: FilterName = DEFAULT,
    threshold: Threshold = FilterSettings.threshold,
    prompts: Prompts = None,
    clip_model: ClipModel = None,
    exclude_images: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="Drop figures that print one of its images. Repeatable."),
    ] = None,
    licence: Annotated[
        list[str] | None,
        Option(
            "--licence",
            "--license",
            metavar="NAME",
            help=f"Keep only this licence. Repeatable: {', '.join(LICENCES)}.",
        ),
    ] = None,
    unit: Annotated[
        Literal["figure", "graphic"] | None,
        Option(help="What a LaTeX sample is.  [default: the manifest's, or figure]"),
    ] = None,
    dpi: Annotated[int, Option(help="Resolution of the images.")] = ExtractSettings.dpi,
    max_side: Annotated[
        int, Option(help="Pixels on the longer side, at most.")
    ] = ExtractSettings.max_side_px,
    val_share: Annotated[float, Option(help="Share of papers for validation.")] = BuildSettings.val_share,
    timeout: Annotated[float, Option(help="Seconds to extract one paper.")] = Limits.paper_seconds,
    refresh: Refresh = False,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try every failed paper again.")] = False,
    licence_lookup: Annotated[bool, Option(help="Ask arXiv for licences, at 3 s a request.")] = True,
    cache: Cache = None,
    arxiv_bulk: Bulk = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Extract on this Ray cluster.")] = None,
) -> None:
    """Build a dataset. The same command resumes it; more sources add to it."""
    settings = BuildSettings(
        ExtractSettings(dpi, max_side, unit, Limits(paper_seconds=timeout)),
        keep,
        val_share,
        FilterSettings(filter_name, threshold, prompts, clip_model),
        exclude_images or (),
        licence or (),
    )
    options = RunOptions(workers, limit, refresh, retry_failed, licence_lookup, cache, arxiv_bulk, ray)
    try:
        from s2cv_builder import api
        from s2cv_builder.cli import display, reports

        with display.live_progress() as show:
            result = api.build(
                sources,
                out,
                settings,
                options,
                figure_lists=figure_list or (),
                venues=venues or (),
                years=_first_and_last(years),
                on_progress=show,
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished papers are saved, and the same command resumes.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    typer.echo("\n".join(reports.describe_build(result)))
    if not result.papers_done:
        raise BuildError("no paper succeeded" if result.papers_listed else "the sources list no paper")


def plan(
    sources: Sources,
    out: Annotated[str | None, Option(metavar="DIR", help="Save the listings for a build into DIR.")] = None,
    workers: Workers = None,
    limit: Limit = None,
    venues: Venues = None,
    years: Years = None,
    figure_list: FigureLists = None,
    refresh: Refresh = False,
    cache: Cache = None,
    arxiv_bulk: Bulk = None,
) -> None:
    """Count the papers, and estimate time, disk and cost. It downloads none."""
    from s2cv_builder import api
    from s2cv_builder.cli import display, reports

    options = RunOptions(workers, limit, refresh, cache=cache, arxiv_bulk=arxiv_bulk)
    with display.warnings_shown() as console, console.status("listing"):
        result = api.plan(
            sources,
            out,
            options,
            figure_lists=figure_list or (),
            venues=venues or (),
            years=_first_and_last(years),
        )
    typer.echo("\n".join(reports.describe_plan(result)))


def status(folder: Folder) -> None:
    """Show progress and failures by cause, also during a build."""
    from s2cv_builder import api
    from s2cv_builder.cli import reports

    typer.echo("\n".join(reports.describe_status(api.status(folder))))


def pack(folder: Folder) -> None:
    """Make tables and shards of a stopped build's papers."""
    from s2cv_builder import api
    from s2cv_builder.cli import display, reports

    with display.warnings_shown():
        typer.echo("\n".join(reports.describe_dataset(api.pack(folder))))


def laion(
    metadata: Annotated[
        Path, Argument(metavar="METADATA", help="LAION's Parquet file, or a folder of them.")
    ],
    limit: Annotated[int, Option(metavar="N", help="Try the first N usable rows.")],
    out: Annotated[str, Option(metavar="DIR", help="Where the shards go.")] = "laion",
    manifest: Annotated[
        Path | None, Option(metavar="FILE", help="An edited copy of `s2cv manifest laion`.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Download processes.  [default: one a core]")
    ] = None,
) -> None:
    """Download LAION images into shards with img2dataset. The same command resumes it."""
    from s2cv_builder import download_laion
    from s2cv_builder.cli import reports

    shown: list[str] = []

    def show_news(progress: "LaionProgress") -> None:
        lines = reports.describe_laion(progress)
        if news := [line for line in lines if line not in shown]:
            typer.echo("\n".join(news))
        shown[:] = lines

    result = download_laion(metadata, out, limit, manifest=manifest, workers=workers, on_progress=show_news)
    if not result.images:
        raise BuildError("no image could be downloaded")


def print_manifest(
    name: Annotated[Literal["s2cv", "ccvf", "laion"], Argument(metavar="NAME", help="s2cv, ccvf or laion.")],
) -> None:
    """Print a built-in manifest, to save and edit."""
    typer.echo((data_folder("manifests") / f"{name}.toml").read_text("utf-8"), nl=False)


def _first_and_last(years: str | None) -> tuple[int, int] | None:
    if years is None:
        return None
    if not (match := re.fullmatch(r"(\d{4})(?:[-–:](\d{4}))?", years)):
        raise UsageError(f"the years must be like 2019 or 2019-2021, not {years!r}")
    return int(match[1]), int(match[2] or match[1])
