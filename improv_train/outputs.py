"""Pictures that a command writes. They replace only pictures that it wrote, never a user's own."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from improv_train.errors import require
from improv_train.files import atomic
from improv_train.images import UNREADABLE, ImageSource

SOFTWARE = "improv"
CANVAS_SUFFIX = ".canvas.png"
COMPRESS_LEVEL = 1  # the default takes seconds for an answer at a photograph's size


def write_png(image: Image.Image, path: Path) -> None:
    require_writable(path)
    info = PngInfo()
    info.add_text("Software", SOFTWARE)
    with atomic(path) as partial:
        image.save(partial, "PNG", pnginfo=info, compress_level=COMPRESS_LEVEL)


def answer_pictures(path: Path, inputs: Sequence[ImageSource] = ()) -> tuple[Path, Path]:
    """An answer and its canvas. Refuses if either would replace an input, or a file that is no answer."""
    require_writable(path, inputs)
    require_writable(canvas := path.with_suffix(CANVAS_SUFFIX), inputs)
    return path, canvas


def require_writable(path: Path, inputs: Sequence[ImageSource] = ()) -> None:
    require(path.suffix.lower() == ".png", f"the picture is a PNG, so {path} must end in .png")
    require(not path.exists() or is_ours(path), f"{path} is some other file: choose another --out")
    if path.exists():
        files = [Path(source) for source in inputs if not isinstance(source, Image.Image)]
        read = any(file.exists() and file.samefile(path) for file in files)
        require(not read, f"{path} is also an input: choose another --out")


def is_ours(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == SOFTWARE
    except UNREADABLE:
        return False
