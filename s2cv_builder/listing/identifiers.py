"""Reads arXiv ids, DOIs and URLs as people write them."""

import re
from urllib.parse import unquote

from s2cv_builder.fetch.services import web_url
from s2cv_builder.records import Paper

ARXIV = re.compile(
    r"""
    (?: arxiv:\s* | (?:https?://)?(?:www\.|export\.)?arxiv\.org/(?:abs|pdf|html|src|e-print)/
      | (?:doi:\s*|(?:https?://)?(?:dx\.)?doi\.org/)?10\.48550/arxiv\. )?
    (?: (?P<month>\d\d(?:0[1-9]|1[0-2])) \. (?P<serial>\d{4,5})
      | (?P<archive>[a-z]+(?:-[a-z]+)?) (?:\.[a-z-]+)? / (?P<old_number>\d\d(?:0[1-9]|1[0-2])\d{3}) )
    (?: v(?P<version>[1-9]\d{0,2}) )?
    (?P<tail> (?:\.pdf)? /? (?:[?#]\S*)? ) (?:\s*\[[\w.-]+\])?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
DOI = re.compile(
    r"(?:doi:\s*|(?P<url>(?:https?://)?(?:dx\.|www\.)?doi\.org/))?(?P<doi>10\.\d{4,9}/\S+)", re.I
)
# A space may be part of a PDF's name. Otherwise a title, a remark or another address follows it.
ONE_ADDRESS = re.compile(r"\S+(?:\s[^:]*\.pdf)?", re.IGNORECASE)
FIRST_MONTH_OF_FIVE_DIGITS = "1501"
# What a spreadsheet makes of 1501.00010 or 0704.0001: 1501.0001, 704,0001, 150.100.010 or 1.5E+03.
ROUNDED_ARXIV_ID = re.compile(
    r"\d{1,2}(?:0[1-9]|1[0-2])[.,]\d{1,6}|\d{1,3}(?:[.,]\d{3,5}){2}|\d[.,]\d+E\+0\d"
)


def parse_arxiv(text: str) -> Paper | None:
    match = ARXIV.fullmatch(text.strip())
    if not match or (match["tail"] and "arxiv" not in text.lower()):  # 2101.00001.pdf is a file's name
        return None
    if match["archive"]:
        arxiv_id = f"{match['archive'].lower()}/{match['old_number']}"
    elif len(match["serial"]) == (5 if match["month"] >= FIRST_MONTH_OF_FIVE_DIGITS else 4):
        arxiv_id = f"{match['month']}.{match['serial']}"
    else:
        return None
    return Paper(arxiv_id, arxiv_id=arxiv_id, arxiv_version=int(match["version"] or 0) or None)


def parse_identifier(text: str) -> Paper | None:
    """The paper that an arXiv id, a DOI or a URL names."""
    text = text.strip()
    if paper := parse_arxiv(text):
        return paper
    if match := DOI.fullmatch(text):
        doi = (unquote(match["doi"]) if match["url"] else match["doi"]).lower()
        return Paper(doi, doi=doi)
    if ONE_ADDRESS.fullmatch(text) and (url := web_url(text)):
        public = url.with_user(None).with_fragment(None)  # a login in the address stays out of the dataset
        return Paper(str(public), links=(text,))
    return None


def arxiv_id_of(paper: Paper) -> str | None:
    """Also of a local file that is named for it, such as 2106.10823v2.pdf or arXiv-2106.10823v2.tar.gz."""
    named = paper if paper.arxiv_id else parse_arxiv(re.sub("^arXiv-|-[0-9a-f]{8}$", "", paper.paper_id))
    return named.arxiv_id if named else None


def why_no_arxiv_id(cell: str) -> str | None:
    if ROUNDED_ARXIV_ID.fullmatch(cell):
        return f"{cell} is no arXiv id; a spreadsheet may have made it a number, so store ids as text"
    return None
