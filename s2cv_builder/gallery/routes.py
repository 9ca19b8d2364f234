"""What the gallery's server answers, and to whom."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from s2cv_builder.dataset.folder import Dataset
from s2cv_builder.errors import BuildError, one_line
from s2cv_builder.filter_settings import FilterSettings
from s2cv_builder.gallery.corrections import Corrections
from s2cv_builder.gallery.search import Query, Search
from s2cv_builder.gallery.tables import Tables
from s2cv_builder.inputs.labels import labels_as_csv

PAGE_FOLDER = Path(__file__).parent / "page"
PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/gallery.css": ("gallery.css", "text/css"),
    "/gallery.js": ("gallery.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
# Any port, since an SSH tunnel may change it.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a figure that is taken down must not live on in the browser
}


def make_app(dataset: Dataset, corrections: Corrections) -> web.Application:
    routes = _Routes(dataset, corrections)
    app = web.Application(middlewares=[_guard])
    app.add_routes(web.get(path, partial(_page_file, *file)) for path, file in PAGE_FILES.items())
    app.router.add_get("/api/dataset", _in_thread(routes.overview))
    app.router.add_get("/api/figures", _in_thread(routes.figures))
    app.router.add_get("/pictures/{key}", _in_thread(routes.picture))
    app.router.add_get("/corrections.csv", _in_thread(routes.export))
    # Another site's page cannot send these methods without a permission that is never given.
    app.router.add_put("/api/corrections/{key}/{has_image:true|false}", _in_thread(routes.correct))
    app.router.add_delete("/api/corrections/{key}", _in_thread(routes.correct))
    return app


class _Routes:
    def __init__(self, dataset: Dataset, corrections: Corrections) -> None:
        self._folder = str(dataset.store)
        self._threshold = float(dataset.index.settings.get("threshold", FilterSettings.threshold))
        self._corrections = corrections
        self._tables = Tables(dataset)
        self._search = Search(self._tables, self._threshold)

    def overview(self, _: web.Request) -> web.Response:
        return _json(folder=self._folder, threshold=self._threshold, choices=self._search.choices())

    def figures(self, request: web.Request) -> web.Response:
        try:
            query = msgspec.convert(dict(request.query), Query, strict=False)
        except msgspec.ValidationError as error:
            raise web.HTTPBadRequest(text=f"The address is wrong: {error}") from None
        labels = self._corrections.read()
        results = self._search.find(query, labels)
        for figure in results.figures:
            figure["label"] = labels.get(figure["key"])
        return _json(**msgspec.structs.asdict(results), labelled=len(labels))

    def picture(self, request: web.Request) -> web.Response:
        if picture := self._tables.picture(self._position(request)):
            return web.Response(body=picture.content, content_type=picture.media_type)
        return web.Response(status=web.HTTPNoContent.status_code)

    def correct(self, request: web.Request) -> web.Response:
        self._position(request)
        has_image = request.match_info["has_image"] == "true" if request.method == "PUT" else None
        try:
            return _json(labelled=len(self._corrections.set(request.match_info["key"], has_image)))
        except BuildError as error:
            raise BuildError(f"Not saved: {error}. --corrections FILE names another place.") from None

    def export(self, _: web.Request) -> web.Response:
        download = {"Content-Disposition": 'attachment; filename="corrections.csv"'}
        return web.Response(
            body=labels_as_csv(self._corrections.read()), content_type="text/csv", headers=download
        )

    def _position(self, request: web.Request) -> int:
        position = self._search.position_of(request.match_info["key"])
        if position is None:
            raise web.HTTPNotFound(text="The dataset has no such figure.")
        return position


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A site can point its own name at 127.0.0.1, and its pages could then read what is served here.
    if not LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        raise web.HTTPForbidden(text="The gallery answers only as 127.0.0.1 or localhost.")
    try:
        response = await handler(request)
    except BuildError as error:
        response = web.Response(status=web.HTTPInternalServerError.status_code, text=one_line(str(error)))
    response.headers.update(HEADERS)
    return response


def _in_thread(answer: Callable[[web.Request], web.Response]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        return await asyncio.to_thread(answer, request)

    return handler


async def _page_file(name: str, media_type: str, _: web.Request) -> web.Response:
    return web.Response(body=(PAGE_FOLDER / name).read_bytes(), content_type=media_type, charset="utf-8")


def _json(**fields: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(fields), content_type="application/json")
