"""What a build makes of a paper, and how much of a paper it accepts."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from s2cv_builder.errors import UsageError
from s2cv_builder.filter_settings import FilterSettings
from s2cv_builder.inputs.files import PathLike, one_or_many

POINTS_PER_INCH = 72
LICENCES = (
    "cc0",
    "cc-by",
    "cc-by-sa",
    "cc-by-nd",
    "cc-by-nc",
    "cc-by-nc-sa",
    "cc-by-nc-nd",
    "arxiv",
    "all-rights-reserved",
    "unknown",
)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise UsageError(otherwise)


@dataclass(frozen=True)
class Limits:
    """Each is well above real papers. Past one, the paper is refused with `over_limit` or `timeout`."""

    file_bytes: int = 256 * 2**20
    pages: int = 1000
    graphic_pixels: int = 250_000_000
    unpacked_bytes: int = 512 * 2**20
    archive_members: int = 20_000
    macro_depth: int = 100
    paper_seconds: float = 120.0
    worker_bytes: int = 3 * 2**30


@dataclass(frozen=True)
class ExtractSettings:
    dpi: int = 300
    max_side_px: int = 1024
    # "graphic" gives a sample per LaTeX graphics file, which is how CCVF is defined.
    unit: Literal["figure", "graphic"] | None = None  # the manifest's, or else figure
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        _require(18 <= self.dpi <= 1200, f"dpi must be from 18 to 1200, not {self.dpi}")
        _require(16 <= self.max_side_px <= 8192, f"max side must be from 16 to 8192, not {self.max_side_px}")
        _require(
            self.unit in (None, "figure", "graphic"), f"unit must be figure or graphic, not {self.unit!r}"
        )
        _require(
            0 < self.limits.paper_seconds <= 86_400,
            "the time limit for a paper must be above 0 and at most 86400 s",
        )

    def pixels_per_point(self, width_pt: float, height_pt: float) -> float:
        """The scale at which a figure of this printed size is rendered."""
        return min(self.dpi / POINTS_PER_INCH, self.max_side_px / max(width_pt, height_pt))


@dataclass(frozen=True)
class BuildSettings:
    """Everything that shapes a sample. Apart from the limits, it is fixed for a dataset folder."""

    extract: ExtractSettings = ExtractSettings()
    keep: Literal["images", "all", "listed"] = "images"  # figure lists set the last
    val_share: float = 0.1
    filter: FilterSettings = FilterSettings()
    exclude_images: PathLike | Iterable[PathLike] = ()  # folders
    licences: Sequence[str] = ()  # keep only papers under these; any, if there are none

    def __post_init__(self) -> None:
        _require(self.keep in ("images", "all", "listed"), f"keep must be images or all, not {self.keep!r}")
        _require(0 <= self.val_share <= 1, f"the validation share must be from 0 to 1, not {self.val_share}")
        object.__setattr__(self, "exclude_images", one_or_many(self.exclude_images))
        object.__setattr__(self, "licences", tuple(name.lower() for name in one_or_many(self.licences)))
        for name in self.licences:
            _require(name in LICENCES, f"a licence must be one of {', '.join(LICENCES)}, not {name!r}")

    def fixed(self, excluded_images: str) -> dict[str, str | float]:
        """What a dataset records. `excluded_images` identifies the files in `exclude_images`."""
        return {
            "dpi": self.extract.dpi,
            "max_side_px": self.extract.max_side_px,
            "unit": self.extract.unit or "figure",
            "keep": self.keep,
            # A published list or release is rebuilt as it is. Unlike `keep`, this outlasts `s2cv filter`.
            **({"duplicates": "kept"} if self.keep == "listed" else {}),
            "val_share": self.val_share,
            **self.filter.fixed(),
            "exclude_images": excluded_images,
            "licences": " ".join(sorted(set(self.licences))),
        }


@dataclass(frozen=True)
class RunOptions:
    """How one run goes about it. These may change from run to run."""

    workers: int | None = None  # one a core
    limit: int | None = None  # of papers, in the order that they are listed
    refresh: bool = False  # ask for the listings again
    retry_failed: bool = False  # also the papers whose failure looked final
    look_up_licences: bool = True  # those that arXiv has and the listing lacked
    cache: PathLike | None = None  # a folder that keeps the downloaded papers
    arxiv_bulk: PathLike | None = None  # arXiv's bulk tars: a folder, or s3://arxiv
    ray: str | None = None  # a cluster's address

    def __post_init__(self) -> None:
        for name, count in ("workers", self.workers), ("limit", self.limit):
            _require(count is None or count >= 1, f"{name} must be at least 1, not {count}")

    @property
    def worker_count(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or cores or 1
