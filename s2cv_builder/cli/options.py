"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from s2cv_builder.filter_settings import DEFAULT_CLIP_MODEL

Folder = Annotated[str, Argument(metavar="DIR", help="A dataset folder, on disk or at s3://.")]
Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE",
        help="s2cv, ccvf or a manifest file; a PDF, a LaTeX source archive or a folder of them; "
        "an arXiv id, a DOI or a URL; a text or CSV list of papers; a release.",
    ),
]
Workers = Annotated[int | None, Option(metavar="N", help="Extraction processes.  [default: one a core]")]
Limit = Annotated[int | None, Option(metavar="N", help="Take only the first N papers listed.")]
Refresh = Annotated[bool, Option("--refresh", help="Ask the services for their listings again.")]
Cache = Annotated[str | None, Option(metavar="DIR", help="Keep downloaded papers here, and reuse them.")]
Bulk = Annotated[
    str | None,
    Option(metavar="DIR", help="Read arXiv's bulk tars: a folder, or s3://arxiv, which costs money."),
]
FigureLists = Annotated[
    list[Path] | None, Option(metavar="FILE...", help="The published CVF lists: build exactly their rows.")
]
Venues = Annotated[
    list[str] | None, Option("--venue", metavar="NAME", help="Only this venue of the manifest. Repeatable.")
]
Years = Annotated[
    str | None,
    Option("--years", "--year", metavar="YEARS", help="In place of the manifest's: 2019 or 2019-2021."),
]
FilterName = Annotated[
    str, Option("--filter", metavar="NAME", help="default, clip, or a model file from `s2cv refit`.")
]
Threshold = Annotated[float, Option(help="The lowest score that counts as an image.")]
Prompts = Annotated[
    Path | None, Option(metavar="FILE", help="For clip: an edited copy of what `s2cv prompts` prints.")
]
ClipModel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"For clip: ARCHITECTURE:TAG, hf-hub:REPOSITORY or a folder.  [default: {DEFAULT_CLIP_MODEL}]",
    ),
]
