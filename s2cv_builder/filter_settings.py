"""Which filter judges the figures, and how strictly."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import PathLike, read_small_file

DEFAULT, CLIP, REFITTED = "default", "clip", "refitted"
DEFAULT_MODEL = Path(__file__).parent / "filter" / "default.json"
DEFAULT_PROMPTS = Path(__file__).parent / "filter" / "prompts.toml"
DEFAULT_CLIP_MODEL = "ViT-B-32:openai"
FIXED_NAMES = ("filter", "filter_model", "prompts", "threshold")  # all that `fixed` can give


@dataclass(frozen=True)
class FilterSettings:
    name: PathLike = DEFAULT  # or "clip", or the file of a refitted model
    threshold: float = 0.5  # the lowest score of a figure that has an image
    prompts: PathLike | None = None  # for CLIP: an edited copy of DEFAULT_PROMPTS
    clip_model: PathLike | None = None  # ARCHITECTURE:TAG, hf-hub:REPOSITORY or a folder
    # The refitted model or CLIP's prompts. Read here, because a worker on another machine has no such file.
    content: bytes | None = field(init=False, default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise UsageError(f"the threshold must be above 0 and at most 1, not {self.threshold}")
        if self.uses_clip:
            object.__setattr__(
                self, "content", read_small_file(self.prompts or DEFAULT_PROMPTS, "the prompts")
            )
        elif self.prompts or self.clip_model:
            raise UsageError("prompts and a CLIP model are settings of the clip filter: add --filter clip")
        elif self.name != DEFAULT:
            if not Path(self.name).exists():
                raise UsageError(f"the filter must be default, clip or a model's file, not {self.name}")
            object.__setattr__(self, "content", read_small_file(self.name, "a filter model"))
            from s2cv_builder.filter.model import model_of  # late, as it needs NumPy and these settings

            model_of(self)  # a bad file is refused here, not in every worker

    @property
    def uses_clip(self) -> bool:
        return self.name == CLIP

    @property
    def clip_name(self) -> str:
        return os.fspath(self.clip_model or DEFAULT_CLIP_MODEL)

    def fixed(self) -> dict[str, str | float]:
        """What a dataset records. Files go by their checksums, so that they may be moved."""
        content = checksum(DEFAULT_MODEL.read_bytes() if self.content is None else self.content)
        if self.uses_clip:
            chosen = {
                "filter": CLIP,
                "filter_model": _identify_clip_model(self.clip_name),
                "prompts": content,
            }
        else:
            chosen = {"filter": DEFAULT if self.content is None else REFITTED, "filter_model": content}
        return {**chosen, "threshold": self.threshold}


def checksum(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()[:16]}"


def _identify_clip_model(name: str) -> str:
    if not Path(name).is_dir():
        return name
    digests = b""
    for path in sorted(Path(name).iterdir()):
        if path.suffix in (".json", ".safetensors", ".bin", ".pth"):
            with path.open("rb") as file:
                digests += hashlib.file_digest(file, "sha256").digest()
    return checksum(digests)
