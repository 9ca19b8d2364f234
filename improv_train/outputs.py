"""Pictures that a command writes. They replace only pictures that it wrote, never a user's own."""

from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from improv_train.errors import require
from improv_train.files import atomic
from improv_train.images import UNREADABLE

SOFTWARE = "improv"
COMPRESS_LEVEL = 1  # the default takes seconds for an answer at a photograph's size


def write_png(image: Image.Image, path: Path) -> None:
    require_writable(path)
    info = PngInfo()
    info.add_text("Software", SOFTWARE)
    with atomic(path) as partial:
        image.save(partial, "PNG", pnginfo=info, compress_level=COMPRESS_LEVEL)


def require_writable(path: Path) -> None:
    require(path.suffix.lower() == ".png", f"the picture is a PNG, so {path} must end in .png")
    require(not path.exists() or _is_ours(path), f"{path} is some other file: choose another --out")


def _is_ours(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == SOFTWARE
    except UNREADABLE:
        return False
