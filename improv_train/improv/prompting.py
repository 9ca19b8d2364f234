"""Turns a user's images into canvases, and the painted canvases into answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

from PIL import Image

from improv_train.errors import require
from improv_train.images import ImageSource, open_image, open_mask
from improv_train.improv.layout import Layout, box_mask, layout_for, split_patches
from improv_train.improv.painter import Canvas, Painter
from improv_train.improv.picture import draw_picture
from improv_train.outputs import answer_pictures, write_png
from improv_train.progress import Progress, no_progress
from improv_train.query_folder import answer_paths, save_answers
from improv_train.settings import IMAGE_PX

Pair = tuple[ImageSource, ImageSource]
CANVAS_SIZE = (IMAGE_PX, IMAGE_PX)


@dataclass(frozen=True)
class Answer:
    image: Image.Image  # at the query's size
    prompt: Image.Image  # the canvas that the model saw
    inpainted: Image.Image  # the same with its hole filled
    hole: Image.Image  # white where that is
    text: str

    def save(self, path: str | Path) -> tuple[Path, Path]:
        """Writes the answer to NAME.png, and the annotated canvas to NAME.canvas.png."""
        answer, canvas = answer_pictures(Path(path))
        write_png(self.image, answer)
        write_png(draw_picture(self.prompt, self.inpainted, self.hole, self.text), canvas)
        return answer, canvas


class Prompter:
    """A model and its VQGAN, loaded once for any number of prompts."""

    def __init__(
        self, source: str | Path, *, position_scale: float | None = None, batch_size: int | None = None
    ) -> None:
        """`source` is a run, or a published model by name or path."""
        self.painter = Painter.load(source, position_scale, batch_size)

    def prompt(
        self, query: ImageSource, examples: Sequence[Pair] = (), text: str = "", grid: str | None = None
    ) -> Answer:
        """`examples` holds pairs of an input and its output. `grid` is by default the smallest that fits."""
        return next(self.prompt_many([query], examples, text, grid))

    def prompt_many(
        self,
        queries: Iterable[ImageSource],
        examples: Sequence[Pair] = (),
        text: str = "",
        grid: str | None = None,
    ) -> Iterator[Answer]:
        """Answers in order. Queries are read as they are needed, and run in batches."""
        layout = layout_for(len(examples), grid)
        shown = [layout.fit(open_image(source)) for pair in examples for source in pair]
        patches = layout.patches()
        asked, ahead = tee(
            (query.size, Canvas(layout.compose([*shown, query]), patches, text))
            for query in map(open_image, queries)
        )
        paintings = self.painter.paint(canvas for _, canvas in ahead)
        return (
            _grid_answer(layout, size, canvas, painted)
            for (size, canvas), painted in zip(asked, paintings, strict=True)
        )

    def prompt_folder(
        self,
        folder: str | Path,
        out: str | Path,
        examples: Sequence[Pair] = (),
        text: str = "",
        grid: str | None = None,
        *,
        progress: Progress = no_progress,
    ) -> list[Path]:
        """Saves an answer for each image under `folder`, and returns their paths."""
        paths = answer_paths(Path(folder), Path(out))
        inputs = [source for pair in examples for source in pair]
        for path in paths.values():
            answer_pictures(path, inputs)
        return save_answers(
            folder, paths, lambda queries: self.prompt_many(queries, examples, text, grid), progress
        )

    def inpaint(self, image: ImageSource, mask: ImageSource, text: str = "") -> Answer:
        """Paints where `mask` is not black. The rest of the image keeps its own pixels."""
        original, region = open_image(image), open_mask(mask)
        require(
            region.size == original.size,
            f"the mask is {region.width}x{region.height}, and the image {original.width}x{original.height}",
        )
        require(region.getbbox(), "the mask is empty: make it white where the model should paint")
        # In floats, so that no speck of the mask is rounded away.
        hole = region.convert("F").resize(CANVAS_SIZE, Image.Resampling.BOX).point(lambda share: share * 1e9)
        hole = hole.convert("1", dither=Image.Dither.NONE)
        patches = split_patches(hole)
        require(
            len(patches.visible), "the mask touches every patch: make it black where the image should stay"
        )

        blanked = original.copy()
        blanked.paste("black", mask=region)
        canvas = blanked.resize(CANVAS_SIZE, Image.Resampling.BICUBIC)
        painted = next(self.painter.paint([Canvas(canvas, patches, text)]))
        answer = Image.composite(painted.resize(original.size, Image.Resampling.BICUBIC), original, region)
        return Answer(answer, canvas, Image.composite(painted, canvas, hole), hole, text)


def _grid_answer(layout: Layout, size: tuple[int, int], canvas: Canvas, painted: Image.Image) -> Answer:
    hole = box_mask(layout.hole)
    image = painted.crop(layout.hole).resize(size, Image.Resampling.BICUBIC)
    return Answer(image, canvas.image, Image.composite(painted, canvas.image, hole), hole, canvas.text)
