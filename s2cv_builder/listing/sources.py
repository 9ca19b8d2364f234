"""Works out what each SOURCE is."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import PathLike, one_or_many
from s2cv_builder.inputs.toml_files import read_toml
from s2cv_builder.link_release.read import is_release, read_release, released_papers
from s2cv_builder.link_release.rows import ReleaseRow
from s2cv_builder.listing.figure_lists import ListedFiles, read_figure_lists
from s2cv_builder.listing.identifiers import parse_identifier
from s2cv_builder.listing.local import PACK_THE_SOURCE, local_paper, papers_in_folder
from s2cv_builder.listing.manifest import BUILT_IN_MANIFESTS, Manifest, narrowed
from s2cv_builder.listing.paging import in_years
from s2cv_builder.listing.paper_list import read_paper_list
from s2cv_builder.records import Paper

LIST_SUFFIXES = (".parquet", ".txt", ".csv", ".tsv", ".txt.gz", ".csv.gz", ".tsv.gz")
ADVICE = {
    ".tex": PACK_THE_SOURCE,
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the list as CSV"),
    **dict.fromkeys((".bib", ".ris"), "export the bibliography as CSV, with its DOIs or URLs"),
    **dict.fromkeys((".png", ".jpg", ".jpeg"), "it is an image, and no paper; `s2cv filter` judges images"),
    **dict.fromkeys((".yaml", ".yml", ".json"), "a manifest is a .toml file"),
}


@dataclass(frozen=True)
class Sources:
    papers: tuple[Paper, ...]  # named one by one: files, ids and URLs
    manifests: tuple[Manifest, ...]
    figure_list: dict[str, ListedFiles]  # where given, only its papers are built
    released: tuple[Paper, ...]
    release_settings: tuple[int, int, Literal["figure", "graphic"]] | None  # dpi, longer side and unit
    name: str | None  # of the built-in manifest, if all the papers are its own

    @property
    def given_urls(self) -> list[str]:
        return [link for paper in self.papers for link in paper.links]


def read_sources(
    sources: PathLike | Iterable[PathLike],
    figure_lists: PathLike | Iterable[PathLike] = (),
    venues: str | Iterable[str] = (),
    years: tuple[int, int] | None = None,
) -> Sources:
    """Check every source before any work starts. It touches the disk, but not the network."""
    each, venues = one_or_many(sources), one_or_many(venues)
    found = [item for source in each for item in _read_source(source)]
    if not found:
        raise UsageError("give at least one source")
    figure_list = read_figure_lists(map(Path, one_or_many(figure_lists)))
    manifests = [item for item in found if isinstance(item, Manifest)]
    if (venues or years) and (figure_list or len(manifests) < len(found)):
        raise UsageError("venues and years choose from a manifest, such as s2cv, and from no other source")
    release = [item for item in found if isinstance(item, ReleaseRow)]
    rendering = {(row.dpi, row.max_side_px, row.unit) for row in release}
    if release and (len(release) < len(found) or figure_list or len(rendering) > 1):
        raise UsageError(
            "a release is rebuilt alone: give other sources, or other settings, a folder of their own"
        )
    chosen = tuple(narrowed(manifest, venues, years) for manifest in manifests)
    is_built_in = len(each) == 1 and each[0].lower() in BUILT_IN_MANIFESTS
    return Sources(
        tuple(item for item in found if isinstance(item, Paper)),
        chosen,
        figure_list,
        tuple(released_papers(release)),
        rendering.pop() if rendering else None,
        each[0].lower() if is_built_in and _within(years, manifests[0]) else None,
    )


def _within(years: tuple[int, int] | None, manifest: Manifest) -> bool:
    return all(in_years(year, manifest.years) for year in years or ())


def _read_source(source: str) -> Iterable[Paper | Manifest | ReleaseRow]:
    # First, since `s2cv build s2cv --out s2cv` makes a folder of that name.
    if manifest := BUILT_IN_MANIFESTS.get(source.lower()):
        return [read_toml(manifest, Manifest)]
    if not os.path.exists(source):  # noqa: PTH110 - Path.exists raises on a long URL
        if paper := parse_identifier(source):
            return [paper]
        names = ", ".join(BUILT_IN_MANIFESTS)
        raise UsageError(f"{source}: no such file or folder, and not an arXiv id, DOI, URL or one of {names}")
    path = Path(source)
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            if papers := list(papers_in_folder(path)):
                return papers
            raise UsageError(f"{source} holds no PDF and no LaTeX source archive")
        if suffix == ".toml":
            return [read_toml(path, Manifest)]
    except OSError as error:
        raise UsageError(f"{source}: {error.strerror}") from None
    if source.lower().endswith(LIST_SUFFIXES):
        return read_release(path) if is_release(path) else read_paper_list(path)
    if suffix in ADVICE:
        raise UsageError(f"{source}: {ADVICE[suffix]}")
    return [local_paper(path)]
