"""Which text is a caption, where it ends, and which sentences refer to it."""

import pymupdf
import pytest

from tests.s2cv_builder.extract.pdf.typeset import CAPTION, LEFT, RIGHT, WIDE, Paper


@pytest.mark.parametrize(
    ("printed", "number"),
    [("Figure 3.", "3"), ("Fig. 12", "12"), ("FIGURE S1:", "S1"), ("Fig. A.2.", "A.2"), ("FIG. IV.", "IV")],
)
def test_label_styles(printed, number):
    figure = Paper().figure(f"{printed} A view of the harbour").only_figure()
    assert (figure.number, figure.caption) == (number, "A view of the harbour")


def test_label_on_a_line_of_its_own():
    assert (
        Paper().figure("Figure 1\nA view of the harbour.").only_figure().caption == "A view of the harbour."
    )


def test_label_parted_from_its_text_by_a_tab():
    paper = Paper()
    paper.text(105, 208, "A view of the harbour, as it is seen", "from the hill.")
    assert (
        paper.figure("Fig. 1.").only_figure().caption == "A view of the harbour, as it is seen from the hill."
    )


def test_caption_drawn_in_blocks_out_of_order():
    paper = Paper()
    paper.text(54, 218.8, "Right: the same at night.")
    paper.figure("Figure 1: Left: the harbour by day.")
    assert paper.only_figure().caption == "Left: the harbour by day. Right: the same at night."


def test_caption_in_two_columns():
    paper = Paper()
    paper.image((54, 72, 558, 200))
    left = (
        "Fig. 1 The harbour as it is seen from the top of the hill in the",
        "early morning, when the fishing boats come in and the first of the",
    )
    right = "ferries leave for the islands across the sound."
    paper.text(54, 208, *left)
    paper.text(318, 208, right)
    paper.body(250, 400)
    assert paper.only_figure().caption == " ".join([*left, right]).removeprefix("Fig. 1 ")


def test_double_spaced_caption():
    paper = Paper(columns=[WIDE], leading=22)
    paper.image((54, 72, 558, 200))
    paper.text(54, 210, CAPTION, "Boats lie at anchor.", size=10, leading=22)
    paper.body(280, 400)
    assert paper.only_figure().caption == "A view of the harbour. Boats lie at anchor."


@pytest.mark.parametrize(("font", "ending"), [("tiro", "."), ("tiro", ""), ("tibo", "")])
def test_body_that_follows_without_space_is_not_caption(font, ending):
    paper = Paper()
    paper.image((54, 72, 294, 200))
    paper.centred(LEFT, 208, f"Figure 1: The harbour{ending}", size=10, font=font)
    paper.body(220, 400, LEFT)
    assert paper.only_figure().caption == f"The harbour{ending}"


def test_centred_caption_goes_on_where_a_long_word_broke_its_row():
    rows = (
        "Figure 1: The harbour as it is seen from the top of the hill",
        "in the early morning, with its boats and the new",
        "telecommunications mast that stands on the northern quay.",
    )
    paper = Paper()
    paper.image((54, 72, 294, 200))
    for index, row in enumerate(rows):
        paper.centred(LEFT, 208 + 12 * index, row, size=10)
    paper.body(270, 400, LEFT)
    assert paper.only_figure().caption.endswith("northern quay.")


def test_caption_goes_on_after_a_subscript_under_a_long_superscript():
    x = 54 + pymupdf.get_text_length("Figure 1: The map O", "tiro", 9)
    paper = Paper()
    paper.image((54, 72, 294, 200))
    paper.text(54, 208, "Figure 1: The map O")
    paper.text(x, 207, "left=right", size=6)
    paper.text(x, 213, "2", size=6)
    paper.text(x + 25, 208, "of the harbour.")
    assert paper.only_figure().caption.endswith("of the harbour.")


def test_caption_of_a_table_that_follows_is_not_joined():
    paper = Paper()
    paper.text(100, 219, "Table 1: Scores.")
    assert paper.figure("Figure 1: A view of the harbour").only_figure().caption == "A view of the harbour"


def test_hyphens_go_unless_the_paper_spells_the_word_with_one():
    paper = Paper()
    paper.body(440, 480, RIGHT, opening=["A self-taught model"])
    paper.figure("Figure 1: The har-\nbour, by a self-\ntaught model and ResNet-\n50.")
    assert paper.only_figure().caption == "The harbour, by a self-taught model and ResNet-50."


def test_font_that_names_no_letters_is_read_by_its_ascii_codes():
    paper = Paper(title_page=False)
    paper.image((54, 72, 294, 200))
    paper.text(54, 208, CAPTION)
    [(font, *_)] = paper.page.get_fonts()
    names = " ".join(f"/shape_{'x' * count}" for count in range(95))
    paper.document.xref_set_key(font, "Encoding", f"<</Differences [32 {names}]>>")
    paper.document.xref_set_key(font, "FirstChar", "32")
    paper.document.xref_set_key(font, "LastChar", "126")
    paper.document.xref_set_key(font, "Widths", f"[{'500 ' * 95}]")
    assert paper.only_figure().caption == "A view of the harbour."


def test_ligatures_are_resolved():
    paper = Paper()
    paper.image((54, 72, 294, 200))
    writer = pymupdf.TextWriter(paper.page.rect)
    writer.append((54, 215), "Figure 1: The ﬁrst ﬂeet.", font=pymupdf.Font("tiro"), fontsize=9)
    writer.write_text(paper.page)
    assert paper.only_figure().caption == "The first fleet."


@pytest.mark.parametrize(
    "opening",
    [
        ["Fig. 4 shows how"],
        ["Figure 4(a)-(c) show how"],
        ["Figure 4. shows how"],
        ["We saw", "Figure 4. Then"],
        ["We saw", "Figure 4: here"],
    ],
)
def test_body_line_that_opens_with_a_label_is_no_caption(opening):
    paper = Paper().figure()
    paper.image((318, 430, 558, 500))
    paper.body(510, 600, RIGHT, opening=opening)
    extraction = paper.extract()
    assert ([figure.number for figure in extraction.figures], extraction.notes) == (["1"], ())


def test_lower_case_caption_counts_where_it_has_the_style_of_the_others():
    paper = Paper().figure("Fig. 1 A view of the harbour")
    paper.new_page()
    paper.figure("Fig. 2 another view")
    assert [figure.caption for figure in paper.extract().figures] == ["A view of the harbour", "another view"]


def test_supplement_may_repeat_a_number():
    paper = Paper().figure()
    paper.new_page()
    assert [(figure.number, figure.page) for figure in paper.figure().extract().figures] == [
        ("1", 1),
        ("1", 2),
    ]


def test_mentions_are_whole_sentences_of_the_body():
    paper = Paper()
    for number in (1, 2, 3):
        paper.figure(f"Figure {number}: Unlike Figure 3.")
        paper.new_page()
    rows = (
        "That is all. As Lee et al. found, the har-",
        "bour in Fig. 1(b) is calm. Boats fill Figs.",
        "1-3. We end here.",
    )
    paper.text(54, 72, *rows, size=10)
    assert [figure.mentions for figure in paper.extract().figures] == [
        ("As Lee et al. found, the harbour in Fig. 1(b) is calm.", "Boats fill Figs. 1-3."),
        ("Boats fill Figs. 1-3.",),
        ("Boats fill Figs. 1-3.",),
    ]
