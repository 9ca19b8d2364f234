"""Chooses the file that TeX would be run on."""

import json
import posixpath
import re
from functools import partial
from typing import NamedTuple

from s2cv_builder.errors import Cause, PaperError
from s2cv_builder.extract.latex.archive import Archive

_TEX_SUFFIXES = (".tex", ".ltx", ".latex", "")
_GRAPHICS_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".eps", ".ps")
_SHORTEST_TELLING_NAME = 4  # every source has `{0}` and `{c}`
_COMMENT = re.compile(rb"%(?<!\\%)[^\r\n]*")
_CLASS = re.compile(rb"\\document(?:class|style)\s*(?:\[[^\]]{0,2000}\]\s*)?\{\s*([^{}]*)")
_FRAGMENT_CLASSES = (b"standalone", b"subfiles", b"beamer", b"letter")
_INPUT = re.compile(
    rb"\\(?:input|include|subfile|(?:sub)?import\s*\{([^{}]*)\})(?:\s*\{([^{}]*)\}|\s+([\w./-]+))"
)
_SIDE_DOCUMENT = re.compile(
    r"rebut|respon|reply|cover|letter|poster|slides|suppl|append|template|sample|example|backup"
    r"|marked|tracked|legacy|deprecated|unused"
    r"|(?<![a-z])(?:diff|docs?|old|supp?|si|temp|tmp|test|copy|bare)(?![a-z])"
)
_LATEXDIFF = b"\\DIFaddbegin"
_FINAL_VERSION = re.compile(r"camera|final|arxiv")
_FINAL_VERSION_BONUS = 1.25  # it beats a slightly longer draft, but not the paper that it is a stub of
_EARLY_DRAFT_SHARE = 0.25  # an early draft shows less than this of the graphics that another shows
_README_LINE = re.compile(r"^\s*(\S+)\s+(toplevelfile|ignore)\b", re.MULTILINE)


class _Merit(NamedTuple):
    """Compared field by field."""

    is_whole_document: bool
    shows_graphics: bool  # templates left in the archive name graphics that are not there
    is_not_side_document: bool
    is_no_early_draft: bool
    has_bibliography: bool  # arXiv needs a .bbl of the main file's name
    length: float


def find_main_files(archive: Archive) -> list[str]:
    """The files that arXiv's 00README names, or else the likeliest one. Raises PaperError."""
    usages = _declared_usages(archive)
    if declared := [path for path, usage in usages.items() if usage.startswith("toplevel")]:
        return declared
    sources = {
        path: _COMMENT.sub(b"", data)
        for path, data in sorted(archive.files.items())
        if posixpath.splitext(path)[1].lower() in _TEX_SUFFIXES and usages.get(path) != "ignore"
    }
    candidates = [path for path, text in sources.items() if _CLASS.search(text) or b"{document}" in text]
    if not candidates:
        raise PaperError(Cause.NO_TEX, "the archive holds no LaTeX document")
    if len(candidates) == 1:
        return candidates
    inputs = {path: _inputs(path, archive, sources) for path in sources}
    # The class may be in a header that the main file reads.
    candidates += [
        path for path in sources if not inputs[path].isdisjoint(candidates) and path not in candidates
    ]
    graphics = _graphics_names(archive)
    text = partial(_whole_text, sources=sources, inputs=inputs)
    shown = {path: len(graphics & _words(text(path))) for path in candidates}
    most = max(shown.values()) or 1
    return [max(candidates, key=lambda path: _merit(path, archive, text(path), shown[path] / most))]


def _declared_usages(archive: Archive) -> dict[str, str]:
    entries: list[tuple[str, str]] = []
    if readme := archive.find("00README.json"):
        try:
            sources = json.loads(archive.text(readme))["sources"]
            entries = [(str(source["filename"]), str(source.get("usage"))) for source in sources]
        except (ValueError, LookupError, TypeError):
            return {}  # the file is only a hint
    elif readme := archive.find("00README.XXX"):
        entries = _README_LINE.findall(archive.text(readme))
    return {path: usage for name, usage in entries if (path := archive.find(name))}


def _inputs(path: str, archive: Archive, sources: dict[str, bytes]) -> set[str]:
    found = set()
    for folder, braced, bare in _INPUT.findall(sources[path]):
        name = posixpath.join(folder, (braced or bare).strip()).decode(errors="replace")
        for spelling in (name, posixpath.join(posixpath.dirname(path), name)):
            found |= {archive.find(spelling), archive.find(f"{spelling}.tex")}
    return {source for source in found if source in sources}


def _graphics_names(archive: Archive) -> set[bytes]:
    """With and without their extensions. A compiled document is no graphic."""
    names = set()
    for path in archive.files:
        stem, suffix = posixpath.splitext(path)
        if suffix.lower() in _GRAPHICS_SUFFIXES and f"{stem}.tex" not in archive.files:
            names |= {posixpath.basename(path).encode(), posixpath.basename(stem).encode()}
    return {name.lower() for name in names if len(name) >= _SHORTEST_TELLING_NAME}


def _whole_text(path: str, sources: dict[str, bytes], inputs: dict[str, set[str]]) -> bytes:
    reached = [path]
    for source in reached:
        reached += sorted(inputs[source].difference(reached))
    return b"".join(sources[source] for source in reached)


def _words(text: bytes) -> set[bytes]:
    """Whatever could be a file's name, in a path or an option list."""
    return {word.strip() for word in re.split(rb'[{}/=,"]', text.lower())}


def _merit(path: str, archive: Archive, text: bytes, graphics_share: float) -> _Merit:
    document_class = _CLASS.search(text)
    stem = posixpath.splitext(path)[0]
    return _Merit(
        is_whole_document=document_class is not None and document_class[1] not in _FRAGMENT_CLASSES,
        shows_graphics=graphics_share > 0,
        is_not_side_document=not (_SIDE_DOCUMENT.search(stem.lower()) or _LATEXDIFF in text),
        is_no_early_draft=graphics_share >= _EARLY_DRAFT_SHARE,
        has_bibliography=f"{stem}.bbl" in archive.files,
        length=len(text) * (_FINAL_VERSION_BONUS if _FINAL_VERSION.search(stem.lower()) else 1),
    )
