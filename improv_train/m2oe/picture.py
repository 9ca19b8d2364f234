"""Draws prompts and their answers."""

from textwrap import wrap

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from improv_train.data.regions import Region
from improv_train.images import to_image
from improv_train.m2oe.answering import Answerer, Output
from improv_train.m2oe.sequence import Episode, Pair

CELL_PX, GAP_PX, LINE_PX, FONT_PX = 224, 12, 20, 15
LINE_CHARACTERS, MAX_LINES = 30, 6
INK, ACCENT, PAPER = "#24292f", "#e8590c", "#f1f3f5"


def draw_pair(
    answerer: Answerer, pair: Pair, answer: Output | None = None
) -> tuple[Image.Image, Image.Image]:
    """The input, and the output or else `answer`: a mask, or the input with a box."""
    image = to_image(pair.image) if pair.image.ndim == 3 else answerer.draw_codes(pair.image.tolist())
    output = answer or pair.output
    assert output is not None
    if isinstance(output, Region):
        return image, with_box(image.resize((CELL_PX, CELL_PX)), output)
    return image, to_image(output) if isinstance(output, Tensor) else output


def with_box(image: Image.Image, region: Region) -> Image.Image:
    image = image.copy()
    if region.box:
        width = max(2, max(image.size) // 80)
        ImageDraw.Draw(image).rectangle(region.box.in_pixels(image.size), outline=ACCENT, width=width)
    return image


def draw_prompt(answerer: Answerer, episode: Episode, answer: Output) -> Image.Image:
    """A column for each pair, with its input above its output. The last holds the answer."""
    *examples, query = episode.pairs
    columns = [(f"Example {number}", pair, None) for number, pair in enumerate(examples, 1)]
    asked = f"Query: {episode.name}" if episode.name else "Query"
    pitch, font = CELL_PX + GAP_PX, ImageFont.load_default(FONT_PX)
    captions = [_lines(pair.output) for pair in examples] + [_lines(answer)]
    text_top = GAP_PX + LINE_PX + 2 * pitch
    size = GAP_PX + pitch * len(episode.pairs), text_top + LINE_PX * max(map(len, captions))
    picture = Image.new("RGB", size, PAPER)
    draw = ImageDraw.Draw(picture)
    for column, (title, pair, output) in enumerate([*columns, (f"{asked}, and its answer", query, answer)]):
        left = GAP_PX + column * pitch
        draw.text((left, GAP_PX), title, ACCENT if output else INK, font)
        for row, image in enumerate(draw_pair(answerer, pair, output)):
            picture.paste(image.resize((CELL_PX, CELL_PX)), (left, GAP_PX + LINE_PX + row * pitch))
        for row, line in enumerate(captions[column]):
            draw.text((left, text_top - GAP_PX / 2 + row * LINE_PX), line, INK, font)
    return picture


def _lines(output: object) -> list[str]:
    return wrap(output.caption, LINE_CHARACTERS, max_lines=MAX_LINES) if isinstance(output, Region) else []
