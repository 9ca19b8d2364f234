"""Verdicts that need a large model or index, and so are made once, in the driver, on batches of papers."""

import asyncio
import io
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PIL import Image

from s2cv_builder.clean.benchmark_images import BenchmarkImages
from s2cv_builder.clean.image_folders import identify, images_in
from s2cv_builder.records import BuiltPaper, FigureRow
from s2cv_builder.settings import BuildSettings


class Screens:
    def __init__(self, settings: BuildSettings) -> None:
        self._steps: list[Callable[[list[BuiltPaper]], list[BuiltPaper]]] = []
        if settings.filter.uses_clip:
            from s2cv_builder.filter.clip import ClipFilter  # it imports torch

            self._steps.append(
                partial(ClipFilter(settings.filter).rejudge, keep_all=settings.keep != "images")
            )
        if images := images_in(settings.exclude_images):
            self._steps.append(partial(without_images, BenchmarkImages(images)))
        self.excluded_images = identify(images)
        self._turn = asyncio.Lock()
        self._batch: list[BuiltPaper] = []
        self._screened: dict[str, BuiltPaper] = {}

    async def apply(self, built: BuiltPaper) -> BuiltPaper:
        """The papers that arrive while one batch is judged make up the next."""
        if not (self._steps and built.pngs):
            return built
        self._batch.append(built)
        async with self._turn:
            if built.paper.paper_id not in self._screened:
                batch, self._batch = self._batch, []
                for step in self._steps:
                    batch = await asyncio.to_thread(step, batch)
                self._screened |= {each.paper.paper_id: each for each in batch}
        return self._screened.pop(built.paper.paper_id)


def without_images(excluded: BenchmarkImages, papers: list[BuiltPaper]) -> list[BuiltPaper]:
    def screened(row: FigureRow, built: BuiltPaper) -> FigureRow:
        if row.kept and (name := excluded.find(Image.open(io.BytesIO(built.pngs[row.key])), row.panels)):
            return replace(row.dropped("excluded_image"), error=f"it prints {name}")
        return row

    return [built.with_figures([screened(row, built) for row in built.figures]) for built in papers]
