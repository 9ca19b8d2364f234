"""`improv prompt` for M2oEGPT: a user's images and examples, to a mask or a boxed caption."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import tee
from pathlib import Path

from PIL import Image

from improv_train.data.regions import Box, Region, class_name, mask_pixels
from improv_train.errors import require
from improv_train.evaluation.metrics import foreground
from improv_train.files import atomic
from improv_train.images import ImageSource, open_image, open_mask
from improv_train.m2oe.answering import Reply
from improv_train.m2oe.picture import draw_prompt, with_box
from improv_train.m2oe.run import load_answerer
from improv_train.m2oe.sequence import Episode, Pair
from improv_train.m2oe.settings import Description, Task, task_named
from improv_train.m2oe.sources import resized
from improv_train.outputs import answer_pictures, write_png
from improv_train.progress import Progress, no_progress
from improv_train.query_folder import answer_paths, save_answers

# An image with its mask, or with the description of one of its objects.
Example = tuple[ImageSource, ImageSource | Description]
ANSWER_KIND = "improv prompt"


@dataclass(frozen=True)
class Answer:
    image: Image.Image  # at the query's size: the mask, or the query with its box
    description: Description | None  # None for a mask
    confidence: float
    picture: Image.Image  # the prompt with its answer

    def save(self, path: str | Path) -> list[Path]:
        """Writes NAME.png, the picture as NAME.canvas.png, and any description as NAME.json."""
        files = answer_files(Path(path), described=bool(self.description))
        write_png(self.image, files[0])
        write_png(self.picture, files[1])
        if self.description:
            content = {"kind": ANSWER_KIND, **asdict(self.description), "confidence": self.confidence}
            with atomic(files[2]) as partial:
                partial.write_text(json.dumps(content) + "\n")
        return files


def answer_files(path: Path, described: bool, inputs: Sequence[ImageSource] = ()) -> list[Path]:
    """Refuses if any would replace one of the inputs, or a file that is no earlier answer."""
    path, canvas = answer_pictures(path, inputs)
    if not described:
        return [path, canvas]
    text = path.with_suffix(".json")
    require(not text.exists() or _is_answer(text), f"{text} is some other file: choose another --out")
    return [path, canvas, text]


class M2oePrompter:
    """A run's model, loaded once for any number of prompts.

    The examples tell the class and the task. Without any, `category` names the class, and `task` is by
    default segmentation if the model has learnt it. With neither, the query is a figure to caption.
    """

    def __init__(self, run: str | Path, *, batch_size: int | None = None) -> None:
        self.answerer, self.skills = load_answerer(Path(run), batch_size)

    def prompt(
        self,
        query: ImageSource,
        examples: Sequence[Example] = (),
        category: str = "",
        task: str | None = None,
    ) -> Answer:
        return next(self.prompt_many([query], examples, category, task))

    def prompt_many(
        self,
        queries: Iterable[ImageSource],
        examples: Sequence[Example] = (),
        category: str = "",
        task: str | None = None,
    ) -> Iterator[Answer]:
        """Answers in order. Queries are read as they are needed, and run in batches."""
        name, side_px = class_name(category), self.answerer.model.config.image_px
        chosen = self._task(examples, name, task)
        shown = [self._pair(example) for example in examples]
        asked, ahead = tee(
            (query, Episode(chosen, [*shown, Pair(resized(query, side_px), None)], name))
            for query in map(open_image, queries)
        )
        replies = self.answerer.answer(episode for _, episode in ahead)
        return (self._answer(*each, reply) for each, reply in zip(asked, replies, strict=True))

    def prompt_file(
        self,
        query: str | Path,
        out: str | Path,
        examples: Sequence[Example] = (),
        category: str = "",
        task: str | None = None,
    ) -> Answer:
        """Also saves the answer, having made sure beforehand that it can."""
        self._require_free([Path(out)], [query], examples, category, task)
        answer = self.prompt(query, examples, category, task)
        answer.save(out)
        return answer

    def prompt_folder(
        self,
        folder: str | Path,
        out: str | Path,
        examples: Sequence[Example] = (),
        category: str = "",
        task: str | None = None,
        *,
        progress: Progress = no_progress,
    ) -> list[Path]:
        """Saves an answer for each image under `folder`, and returns their paths."""
        paths = answer_paths(Path(folder), Path(out))
        self._require_free(paths.values(), [], examples, category, task)
        return save_answers(
            folder, paths, lambda queries: self.prompt_many(queries, examples, category, task), progress
        )

    def _require_free(
        self,
        answers: Iterable[Path],
        queries: Sequence[ImageSource],
        examples: Sequence[Example],
        category: str,
        task: str | None,
    ) -> None:
        described = self._task(examples, class_name(category), task) is not Task.SEGMENT
        shown = [part for example in examples for part in example if not isinstance(part, Description)]
        for path in answers:
            answer_files(path, described, [*queries, *shown])

    def _task(self, examples: Sequence[Example], name: str, asked: str | None) -> Task:
        shown = {Task.CAPTION if isinstance(output, Description) else Task.SEGMENT for _, output in examples}
        require(len(shown) < 2, "the examples must be all masks or all regions")
        require(not (shown and name), "the examples show the class, so give them or --class, not both")
        if shown:
            implied = shown.pop()
        else:
            implied = (
                next((task for task in Task if task in self.skills.tasks), Task.SEGMENT)
                if name
                else Task.FIGURE
            )
        task = task_named(asked) if asked else implied
        require(task is implied or not examples, f"the examples show {implied}, not {task}")
        if not (examples or name):
            captions_figures = task is Task.FIGURE and task in self.skills.tasks
            require(captions_figures, "show the class with --example or --region, or name it with --class")
        require(task is not Task.FIGURE or not name, f"{task} takes no --class")
        self.skills.require(task, len(examples))
        return task

    def _pair(self, example: Example) -> Pair:
        image, output, side_px = open_image(example[0]), example[1], self.answerer.model.config.image_px
        if isinstance(output, Description):
            require(output.box_px and output.category.strip(), "an example's region needs a class and a box")
            left, top, right, bottom = output.box_px or (0, 0, 0, 0)
            require(
                0 <= left < right <= image.width and 0 <= top < bottom <= image.height,
                f"the box {output.box_px} is not left, top, right and bottom in an image of {image.size}",
            )
            box = Box.from_pixels(left, top, right - left, bottom - top, image.size)
            return Pair(resized(image, side_px), Region(class_name(output.category), box, output.caption))
        mask = open_mask(output)
        require(
            mask.size == image.size,
            f"an example's mask is {mask.width}x{mask.height}, and its image {image.width}x{image.height}",
        )
        small = mask_pixels(mask.convert("L"), side_px)
        require(small.any(), f"an example's mask is all black at the model's {side_px} pixels")
        return Pair(resized(image, side_px), small)

    def _answer(self, query: Image.Image, episode: Episode, reply: Reply) -> Answer:
        output, picture = reply.output, draw_prompt(self.answerer, episode, reply.output)
        if not isinstance(output, Region):
            mask = Image.fromarray(foreground(output.resize(query.size, Image.Resampling.BICUBIC)))
            return Answer(mask, None, reply.confidence, picture)
        box_px = output.box and output.box.in_pixels(query.size)
        description = Description(output.category, box_px, output.caption)
        return Answer(with_box(query, output), description, reply.confidence, picture)


def _is_answer(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads(path.read_bytes()).get("kind") == ANSWER_KIND)
    return False
