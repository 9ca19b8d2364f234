"""The package's jobs as Python calls."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from s2cv_builder.clean.takedown import Removed, take_down
from s2cv_builder.cluster import RayBuilder
from s2cv_builder.dataset.folder import Dataset, open_for_reading, open_for_writing, require_free_or_dataset
from s2cv_builder.dataset.pack import known_papers, pack_staged, require_packed
from s2cv_builder.dataset.row_report import RowReport, figure_list_lines, release_lines, write_report
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.summary import Summary, summarise
from s2cv_builder.errors import UsageError
from s2cv_builder.event_loop import run_to_end
from s2cv_builder.fetch.services import Services
from s2cv_builder.inputs.files import PathLike, one_or_many
from s2cv_builder.link_release.write import Release, write_release
from s2cv_builder.listing.catalogue import Catalogue, admitted
from s2cv_builder.listing.sources import Sources, read_sources
from s2cv_builder.planning import Plan, make_plan
from s2cv_builder.progress import Progress, read_progress, reporting
from s2cv_builder.records import DONE
from s2cv_builder.run import Finder, Run
from s2cv_builder.screens import Screens
from s2cv_builder.settings import BuildSettings, ExtractSettings, Limits, RunOptions


@dataclass(frozen=True)
class BuildResult:
    dataset: Summary  # all that the folder holds, from earlier runs too
    papers_listed: int  # by this call's sources
    papers_done: int  # among those listed
    rows: RowReport | None  # of the figure lists or the release
    notices: tuple[str, ...]  # how the manifests' selection differs from the published one


@dataclass(frozen=True)
class Status:
    progress: Progress | None  # of a build that is running, or that stopped before its end
    dataset: Summary  # what has been packed


def build(
    sources: PathLike | Iterable[PathLike],
    out: PathLike,
    settings: BuildSettings = BuildSettings(),
    options: RunOptions = RunOptions(),
    *,
    figure_lists: PathLike | Iterable[PathLike] = (),
    venues: str | Iterable[str] = (),
    years: tuple[int, int] | None = None,
    services: Services | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> BuildResult:
    """Build a dataset of figures from papers, or resume one, or add to one.

    `venues` keeps only some of a manifest's, and `years`, a first and a last, replaces its own.

    A paper that fails is recorded and counted. A wrong call raises UsageError, and a job that cannot
    be finished BuildError. `on_progress` is called a few times a second, from another thread.
    """
    named = read_sources(sources, figure_lists, venues, years)
    settings = _adjusted_to(named, settings)
    finder = Finder(named, options, services, settings.extract.limits)
    screens = Screens(settings)
    with ExitStack() as stack:
        cluster = stack.enter_context(RayBuilder(options.ray, options.workers)) if options.ray else None
        dataset = stack.enter_context(open_for_writing(Store(out), settings, screens.excluded_images))
        dataset.note_source(named.name)
        run = Run(dataset, finder, screens, settings, options)
        with reporting(dataset.store, run.progress, on_progress):
            run_to_end(run.harvest(cluster))
            run.pack()
        return BuildResult(
            dataset=summarise(dataset),
            papers_listed=len(run.catalogue.listed),
            papers_done=run.catalogue.statuses[DONE],
            rows=_report_rows(dataset, named, run.catalogue),
            notices=()
            if named.figure_list
            else tuple(each.notice for each in named.manifests if each.notice),
        )


def plan(
    sources: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    options: RunOptions = RunOptions(),
    *,
    figure_lists: PathLike | Iterable[PathLike] = (),
    venues: str | Iterable[str] = (),
    years: tuple[int, int] | None = None,
    services: Services | None = None,
) -> Plan:
    """Count and cost the papers without downloading any. A build into `out` reuses the listings."""
    finder = Finder(read_sources(sources, figure_lists, venues, years), options, services, Limits())

    async def list_and_plan(store: Store) -> Plan:
        async with finder.open(store) as (pages, router, _):
            papers = [paper async for page in admitted(pages, Catalogue(), options.limit) for paper in page]
            return await make_plan(papers, router, options.worker_count)

    with (
        tempfile.TemporaryDirectory(prefix="s2cv-") as scratch,
        (store := Store(out or scratch)).reporting_errors(),
    ):
        require_free_or_dataset(store)
        return run_to_end(list_and_plan(store))


def status(folder: PathLike) -> Status:
    """It takes no lock, so it also works during a build."""
    store = Store(folder)
    with store.reporting_errors():
        dataset = open_for_reading(store)
        return Status(read_progress(store), summarise(dataset))


def pack(folder: PathLike) -> Summary:
    """Make a usable dataset of the papers that a stopped build had finished."""
    with open_for_writing(Store(folder), None) as dataset:
        pack_staged(dataset, known_papers(dataset))
        return summarise(dataset)


def release(folder: PathLike) -> Release:
    """Write the link release, from which others rebuild the samples: everything but the pixels."""
    with open_for_writing(Store(folder), None) as dataset:
        require_packed(dataset)
        return write_release(dataset)


def remove(folder: PathLike, papers: str | Iterable[str]) -> Removed:
    """Delete every copy of these papers' figures, for good. Later builds and releases leave them out."""
    return take_down(Store(folder), one_or_many(papers))


def _report_rows(dataset: Dataset, sources: Sources, catalogue: Catalogue) -> RowReport | None:
    if sources.figure_list:
        return write_report(dataset, figure_list_lines(dataset, sources.figure_list, catalogue.papers))
    if sources.released:
        return write_report(dataset, release_lines(dataset, sources.released, catalogue.papers))
    return None


def _adjusted_to(sources: Sources, settings: BuildSettings) -> BuildSettings:
    """What the sources say about the samples, where the caller has left it open."""
    extract = settings.extract
    if sources.release_settings:
        released = ExtractSettings(*sources.release_settings, extract.limits)
        for name in "dpi", "max_side_px", "unit":
            if getattr(extract, name) not in (getattr(ExtractSettings, name), getattr(released, name)):
                raise UsageError(f"a release is rebuilt with its own {name}, {getattr(released, name)}")
        return replace(settings, keep="listed", extract=released)
    if sources.figure_list:
        if extract.unit == "figure":
            raise UsageError("figure lists name single files, so their unit is graphic")
        return replace(settings, keep="listed", extract=replace(extract, unit="graphic"))
    if settings.keep == "listed":
        raise UsageError("keep = listed needs figure lists or a release")
    units = {extract.unit} if extract.unit else {manifest.unit for manifest in sources.manifests} - {None}
    if len(units) > 1:
        raise UsageError("the manifests differ in `unit`: build them into separate folders")
    return replace(settings, extract=replace(extract, unit=next(iter(units), None)))
