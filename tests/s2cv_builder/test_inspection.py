import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageColor
from skimage.data import astronaut

from s2cv_builder import inspection
from s2cv_builder.errors import BuildError, UsageError
from s2cv_builder.inspection import inspect_paper
from tests.s2cv_builder.extract.pdf.typeset import Paper
from tests.s2cv_builder.helpers import pdf, write


def painted(path, colour):
    """The outline, in pixels, of all that has this colour."""
    rows, columns = np.nonzero((np.asarray(Image.open(path)) == ImageColor.getrgb(colour)).all(axis=2))
    return columns.min(), rows.min(), columns.max(), rows.max()


@pytest.mark.parametrize(
    ("crop_box", "degrees"), [(None, 0), ((30, 20, 600, 700), 0), ((30, 20, 600, 700), 90)]
)
def test_boxes_are_drawn_round_what_the_page_shows(tmp_path, crop_box, degrees):
    paper = Paper()
    paper.page.draw_rect((54, 72, 294, 200), color=None, fill=(1, 0, 1))
    paper.text(54, 208, "Figure 1: A plain block.")
    if crop_box:
        paper.page.set_cropbox(crop_box)
    paper.page.set_rotation(degrees)
    (tmp_path / "paper.pdf").write_bytes(paper.data())

    page, report = inspect_paper(tmp_path / "paper.pdf", tmp_path / "out")

    assert page.name == "page-002.png"
    (left, _, _, bottom), block = painted(page, inspection.DROPPED), painted(page, "#ff00ff")
    assert (left, bottom) == pytest.approx((block[0], block[3]), abs=4)
    assert report.read_text() == "Figure 1: dropped, no bitmap\nA plain block.\n"


def test_latex_figure_is_drawn_with_its_verdict_and_panels(tmp_path):
    photograph = io.BytesIO()
    Image.fromarray(astronaut()).save(photograph, "JPEG")
    figure = r"\begin{figure}\includegraphics[width=4cm]{crew}\caption{The crew.}\end{figure}"
    with zipfile.ZipFile(tmp_path / "paper.zip", "w") as archive:
        archive.writestr("main.tex", rf"\documentclass{{article}}\begin{{document}}{figure}\end{{document}}")
        archive.writestr("crew.jpg", photograph.getvalue())

    card, report = inspect_paper(tmp_path / "paper.zip", tmp_path / "out")

    assert report.read_text().startswith("Figure 1: kept")
    assert painted(card, inspection.KEPT)[3] < painted(card, inspection.PANEL)[1]


def test_bad_input_is_one_line(tmp_path):
    with pytest.raises(UsageError, match=r"^cannot read .*absent.pdf: No such file or directory$"):
        inspect_paper(tmp_path / "absent.pdf", tmp_path / "out")
    (tmp_path / "page.pdf").write_text("<html>Please sign in</html>")
    with pytest.raises(BuildError, match=r"^page.pdf: html: "):
        inspect_paper(tmp_path / "page.pdf", tmp_path / "out")
    (tmp_path / "paper.pdf").write_bytes(Paper().figure().data())
    with pytest.raises(UsageError, match=r"^cannot write to "):
        inspect_paper(tmp_path / "paper.pdf", tmp_path / "page.pdf")


def test_paths_may_be_strings(tmp_path):
    paper = write(tmp_path, {"é 1.PDF": pdf(0)}) / "é 1.PDF"
    assert [path.name for path in inspect_paper(str(paper), str(tmp_path))] == ["page-001.png", "report.txt"]
