"""A picture of the best and worst cases of an evaluation."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

SHEET_COLUMNS = ("example", "its output", "query", "answer", "target")
CASES_A_SIDE = 6
CELL_PX, GAP_PX, LINE_PX, MARGIN_PX, FONT_PX = 111, 4, 20, 20, 14
INK, PAPER = "#24292f", "#f1f3f5"


@dataclass(frozen=True)
class Shown:
    score: float
    title: str
    images: Sequence[Image.Image | None]  # one for each column


class Extremes:
    """Keeps only the cases at both ends, so memory does not grow with the benchmark."""

    def __init__(self, metric: str, columns: Sequence[str], higher_is_better: bool = True) -> None:
        self._metric, self._columns, self._sign = metric, columns, -1 if higher_is_better else 1
        self._cases: list[Shown] = []  # from best to worst

    def add(self, case: Shown) -> None:
        insort(self._cases, case, key=lambda shown: self._sign * shown.score)
        if len(self._cases) > 2 * CASES_A_SIDE:
            del self._cases[CASES_A_SIDE]

    def draw(self) -> Image.Image:
        half = (len(self._cases) + 1) // 2
        sides = {"Best": self._cases[:half], "Worst": self._cases[half:][::-1]}
        return draw_sides(
            {
                side: [(f"{self._metric} {case.score:.3f}   {case.title}", case.images) for case in cases]
                for side, cases in sides.items()
            },
            self._columns,
        )


Line = tuple[str, Sequence[Image.Image | None]]


def draw_sides(sides: dict[str, list[Line]], columns: Sequence[str]) -> Image.Image:
    """Tables side by side, each under its heading. A line is a row of images with a title below it."""
    column_px, line_px, top = CELL_PX + GAP_PX, CELL_PX + LINE_PX + GAP_PX, MARGIN_PX + 2 * LINE_PX
    side_px = len(columns) * column_px + MARGIN_PX
    height = top + max(map(len, sides.values())) * line_px + MARGIN_PX // 2
    sheet = Image.new("RGB", (MARGIN_PX + len(sides) * side_px, height), PAPER)
    font = ImageFont.load_default(FONT_PX)
    for number, (heading, lines) in enumerate(sides.items()):
        side = Image.new("RGB", (side_px - MARGIN_PX, height), PAPER)  # which cuts a title that is too long
        draw = ImageDraw.Draw(side)
        draw.text((0, MARGIN_PX - GAP_PX), heading, INK, ImageFont.load_default(FONT_PX + GAP_PX))
        for column, name in enumerate(columns):
            draw.text((column * column_px, top - LINE_PX + GAP_PX // 2), name, INK, font)
        for row, (title, images) in enumerate(lines):
            for column, image in enumerate(images):
                if image:
                    side.paste(image.resize((CELL_PX, CELL_PX)), (column * column_px, top + row * line_px))
            draw.text((0, top + row * line_px + CELL_PX + 1), title, INK, font)
        sheet.paste(side, (MARGIN_PX + number * side_px, 0))
    return sheet
