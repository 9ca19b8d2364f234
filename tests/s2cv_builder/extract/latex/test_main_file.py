import json

import pytest

from tests.s2cv_builder.extract.latex.sources import GRAPHICS, document, extract_files, figure, summary

SHOWN = figure(r"\includegraphics{a.png}")
PAPER = document(SHOWN)
OTHER = document(figure(r"\includegraphics{b.png}") + "Much more text. " * 50)
README_JSON = json.dumps({"sources": [{"filename": "x.tex", "usage": "toplevel"}]})

CASES = {
    "template with no graphics": {"x.tex": PAPER, "main.tex": OTHER.replace("{b.png}", "{example}{c}")},
    "compiled template": {
        "x.tex": PAPER,
        "kit.tex": document(r"\bibliography{kit}"),
        "kit.pdf": "",
        "kit.bbl": "",
    },
    "final version": {"camera-ready.tex": PAPER, "paper.tex": PAPER.replace("{a.png}", "{b.png} More.")},
    "manual of the class": {"x-template.tex": document(SHOWN + "Text. " * 999), "doc/class.tex": OTHER},
    "rebuttal": {"x.tex": PAPER, "rebuttal.tex": OTHER},
    "marked changes": {"revision.tex": PAPER, "revision_marked.tex": OTHER},
    "latexdiff": {"x.tex": PAPER, "y.tex": OTHER.replace("Much", r"\DIFaddbegin")},
    "early draft": {
        "x.tex": document(SHOWN + "".join(rf"\includegraphics{{{name}.png}}" for name in "bcde")),
        "e.png": "",
        "y.tex": OTHER,
        "y.bbl": "",
    },
    "name in an option list": {
        "x.tex": document(figure(r"\epsfig{file = A.png, width=1cm}")),
        "old.tex": OTHER,
    },
    "supplement": {"x.tex": PAPER, "supp.tex": OTHER},
    "bibliography": {"x.tex": PAPER, "x.bbl": "", "y.tex": OTHER},
    "standalone drawing": {"x.tex": PAPER, "y.tex": OTHER.replace("article", "standalone")},
    "class in a comment": {"x.tex": PAPER, "y.tex": "%" + OTHER},
    "length with inputs": {
        "x.tex": document(r"\input{z}"),
        "z.tex": SHOWN + "Text. " * 999,
        "y.tex": OTHER,
    },
    "class in a header": {
        "x.tex": rf"\input{{head}}\begin{{document}}{SHOWN}\end{{document}}",
        "head.tex": r"\documentclass{article}",
    },
    "body in a part": {
        "x.tex": r"\documentclass{article}\input body",
        "body.tex": rf"\begin{{document}}{SHOWN}\end{{document}}",
    },
    "00README.json": {"x.tex": PAPER, "y.tex": OTHER, "00README.json": README_JSON},
    "00README.XXX": {"x.tex": PAPER, "y.tex": OTHER, "00README.XXX": "y.tex ignore\n"},
    "broken 00README.json": {"x.tex": PAPER, "00README.json": "[1"},
    "no extension": {"paper": PAPER},
}


@pytest.mark.parametrize("files", CASES.values(), ids=CASES)
def test_choice(files):
    assert summary(extract_files(GRAPHICS | files)) == "1:a"


def test_every_declared_top_file_is_read():
    files = {"x.tex": PAPER, "y.tex": OTHER, "00README.XXX": "x.tex toplevelfile\ny.tex toplevelfile\n"}
    assert summary(extract_files(GRAPHICS | files)) == "1:a 1:b"
