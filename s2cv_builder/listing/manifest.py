"""Manifests: what to collect, as TOML. docs/manifests.md describes the keys."""

from collections.abc import Collection
from typing import Annotated, Literal

import msgspec

from s2cv_builder.errors import UsageError
from s2cv_builder.package_data import data_folder

_FOLDER = data_folder("manifests")
BUILT_IN_MANIFESTS = {name: _FOLDER / f"{name}.toml" for name in ("s2cv", "ccvf")}
LAION_MANIFEST = _FOLDER / "laion.toml"

Year = Annotated[int, msgspec.Meta(ge=1900, le=2100)]
Name = Annotated[str, msgspec.Meta(pattern=r"\w")]
Category = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z-]+(\.[A-Za-z-]+)?$")]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class SemanticScholarSearch(_Table, frozen=True):
    query: Name | None = None
    # Either names as Semantic Scholar spells them, or a table from a short name to its spellings.
    venues: list[Name] | dict[str, Annotated[list[Name], msgspec.Meta(min_length=1)]] = []

    def __post_init__(self) -> None:
        if not (self.query or self.venues):
            raise ValueError("give `venues` or a `query`")

    @property
    def spellings(self) -> dict[str, list[str]]:
        return self.venues if isinstance(self.venues, dict) else {name: [name] for name in self.venues}


class ArxivSearch(_Table, frozen=True):
    categories: Annotated[list[Category], msgspec.Meta(min_length=1)]


class Manifest(_Table, frozen=True):
    years: tuple[Year, Year] | None = None  # first and last
    notice: str | None = None  # ends the summary of a build
    prefer: Literal["pdf", "latex"] = "pdf"
    unit: Literal["figure", "graphic"] | None = None
    semantic_scholar: SemanticScholarSearch | None = None
    arxiv: ArxivSearch | None = None

    def __post_init__(self) -> None:
        if not (self.semantic_scholar or self.arxiv):
            raise ValueError("it lists nothing: add a [semantic_scholar] or an [arxiv] table")
        if not self.years and self.semantic_scholar and "{year}" in str(self.semantic_scholar.venues):
            raise ValueError("a venue with {year} needs `years`")
        if self.years and self.years[0] > self.years[1]:
            raise ValueError("`years` must be [first, last]")


def narrowed(manifest: Manifest, venues: Collection[str], years: tuple[int, int] | None) -> Manifest:
    """With only those of its venues, by their names in any case, and with other years."""
    changes: dict[str, object] = {"years": years} if years else {}
    if venues:
        search = manifest.semantic_scholar
        spellings = search.spellings if search else {}
        names = {name.casefold(): name for name in spellings}
        if unknown := [venue for venue in venues if venue.casefold() not in names]:
            raise UsageError(
                f"the manifest has no venue {unknown[0]}; it has {', '.join(spellings) or 'none'}"
            )
        chosen = {name: spellings[name] for name in (names[venue.casefold()] for venue in venues)}
        changes |= {
            "semantic_scholar": SemanticScholarSearch(search.query if search else None, chosen),
            "arxiv": None,
        }
    try:
        return msgspec.convert(msgspec.to_builtins(manifest) | msgspec.to_builtins(changes), Manifest)
    except msgspec.ValidationError:
        raise UsageError("the years must run from a first to a last, between 1900 and 2100") from None
