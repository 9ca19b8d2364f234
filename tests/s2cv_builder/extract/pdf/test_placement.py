"""Which part of the page is the figure."""

import pymupdf
import pytest

from tests.s2cv_builder.extract.pdf.typeset import CAPTION, LEFT, RIGHT, TOP, WIDE, Paper, near, photo

SIDE_CAPTION = ("Fig. 1 A view of the", "harbour, as it is seen", "from the hill")


def test_figure_in_one_of_two_columns():
    figure = Paper().figure().only_figure()
    assert (figure.number, figure.page, figure.caption) == ("1", 1, "A view of the harbour.")
    assert figure.box == near(54, 72, 294, 200)
    assert figure.caption_box == near(54, 208, 173, 217)


def test_figure_amid_the_text_of_a_single_column():
    paper = Paper(columns=[WIDE])
    paper.body(TOP, 200)
    paper.plot((150, 215, 460, 330))
    paper.centred(WIDE, 340, CAPTION)
    paper.body(365, 500)
    assert paper.boxes() == {"1": near(150, 215, 460, 330)}


@pytest.mark.parametrize("caption_x", [54, 250])
def test_wide_figure_with_a_short_caption_takes_all_its_panels(caption_x):
    paper = Paper()
    for x in (60, 190, 320, 450):
        paper.image((x, 72, x + 100, 150))
    paper.text(caption_x, 160, CAPTION)
    paper.body(190, 400)
    assert paper.boxes() == {"1": near(60, 72, 550, 150)}


def test_short_caption_at_the_margin_finds_a_centred_figure():
    paper = Paper(columns=[WIDE])
    paper.image((230, 72, 380, 200))
    paper.text(54, 210, CAPTION)
    paper.body(240, 400)
    assert paper.boxes() == {"1": near(230, 72, 380, 200)}


@pytest.mark.parametrize("captions_above", [True, False])
def test_stacked_figures_of_several_panels_keep_to_their_own_captions(captions_above):
    paper = Paper(columns=[WIDE])
    for number, top in ((1, 100), (2, 240)):
        paper.image((100, top, 500, top + 45))
        paper.image((100, top + 55, 500, top + 100))
        paper.centred(WIDE, top - 18 if captions_above else top + 110, f"Figure {number}: A view.")
    paper.body(390, 500)
    assert paper.boxes() == {"1": near(100, 100, 500, 200), "2": near(100, 240, 500, 340)}


def test_caption_far_below_its_figure_does_not_take_the_next_one():
    paper = Paper(columns=[WIDE])
    paper.image((54, 72, 558, 200))
    paper.centred(WIDE, 310, "Figure 1: The first view.")
    paper.image((54, 340, 300, 500))
    paper.image((310, 340, 558, 500))
    paper.centred(WIDE, 510, "Figure 2: The second view.")
    assert paper.boxes() == {"1": near(54, 72, 558, 200), "2": near(54, 340, 558, 500)}


@pytest.mark.parametrize(("caption_x", "x0", "x1"), [(54, 170, 558), (470, 54, 450)])
def test_caption_beside_the_top_of_a_tall_figure(caption_x, x0, x1):
    paper = Paper()
    paper.text(caption_x, 72, *SIDE_CAPTION)
    paper.image((x0, 72, x1, 160))
    paper.image((x0, 170, x1, 260))
    paper.body(290, 400)
    assert paper.boxes() == {"1": near(x0, 72, x1, 260)}


@pytest.mark.parametrize("gap", [0, 24])
def test_figures_side_by_side(gap):
    paper = Paper(columns=[WIDE])
    for number, column in ((1, (54, 306 - gap / 2)), (2, (306 + gap / 2, 558))):
        paper.image((column[0], 72, column[1], 200))
        paper.centred(column, 210, f"Figure {number}: One of two views.")
    paper.body(240, 400)
    assert paper.boxes() == {"1": near(54, 72, 306 - gap / 2, 200), "2": near(306 + gap / 2, 72, 558, 200)}


def test_text_wrapped_round_a_figure():
    paper = Paper(columns=[WIDE])
    paper.body(TOP, 144)
    paper.body(144, 300, (54, 380))
    paper.plot((392, 150, 558, 250))
    paper.text(392, 258, "Figure 1: A curve that rises and then falls", "again.")
    paper.body(300, 400)
    figure = paper.only_figure()
    assert figure.box == near(392, 150, 558, 250)
    assert figure.caption == "A curve that rises and then falls again."


@pytest.mark.parametrize(("last_line", "size"), [("Ada Example and Bo Sample", 12), ("ada@example.org", 9)])
def test_teaser_leaves_out_the_authors(last_line, size):
    paper = Paper(title_page=False)
    paper.centred(WIDE, 72, "Harbours as Seen from Hills", size=16)
    paper.centred(WIDE, 105, last_line, size=size)
    paper.image((54, 122, 558, 240))
    paper.centred(WIDE, 248, CAPTION)
    paper.body(280, 500)
    assert paper.boxes() == {"1": near(54, 122, 558, 240)}


def test_titles_axis_labels_and_subcaptions_belong_to_the_figure():
    paper = Paper()
    paper.centred(LEFT, 72, "Accuracy", size=10)
    paper.plot((80, 85, 294, 170))
    paper.page.insert_text((66, 150), "per cent", fontsize=8, rotate=90)
    paper.body(180, 204, LEFT, opening=["(a) Here"])
    paper.text(54, 220, CAPTION)
    paper.body(250, 400, LEFT)
    assert paper.boxes() == {"1": near(54, 72, 294, 202)}


def test_paragraph_beside_a_picture_and_over_its_caption_belongs_to_the_figure():
    paper = Paper()
    paper.image((54, 72, 120, 170))
    paper.body(80, 160, (175, 294))
    paper.body(180, 204, LEFT, opening=["Figure 1: A story"])
    paper.body(230, 400, LEFT)
    assert paper.boxes() == {"1": near(54, 72, 294, 170)}


def test_listing_is_a_figure_without_graphics():
    paper = Paper()
    paper.text(70, 72, "for x in crops:", "    learn(x)", "return map", font="cour")
    paper.text(54, 115, "Figure 1: The training loop.")
    paper.body(140, 300, LEFT)
    assert paper.boxes() == {"1": near(70, 72, 151, 102)}


@pytest.mark.parametrize(("caption_y", "table_y"), [(72, 88), (134, 72)])
def test_table_above_a_figure_stays_out(caption_y, table_y):
    paper = Paper()
    paper.centred(LEFT, caption_y, "Table 1: Scores.")
    paper.table((60, table_y, 290, table_y + 56))
    paper.figure(box=(54, 154, 294, 260))
    assert paper.boxes() == {"1": near(54, 154, 294, 260)}


def test_table_beside_a_figure_stays_out():
    paper = Paper(columns=[WIDE])
    paper.table((54, 90, 280, 146))
    paper.text(54, 190, "Table 1: Scores of the three methods on the test set.")
    paper.plot((300, 72, 558, 180))
    paper.text(300, 190, CAPTION)
    paper.body(220, 400)
    assert paper.boxes() == {"1": near(300, 72, 558, 180)}


@pytest.mark.parametrize(("x", "rows", "font"), [(54, "2.1 Results", "tibo"), (150, "y = f(x)", "tiit")])
def test_heading_or_equation_just_above_stays_out(x, rows, font):
    paper = Paper()
    paper.body(TOP, 130, LEFT)
    paper.text(x, 138, rows, size=10, font=font)
    if font == "tiit":
        paper.text(282, 138, "(3)", size=10)
    paper.figure(box=(54, 154, 294, 260))
    assert paper.boxes() == {"1": near(54, 154, 294, 260)}


def test_running_head_its_rule_and_line_numbers_stay_out():
    paper = Paper()
    paper.figure()
    for page in paper.document:
        paper.page = page
        paper.text(54, 52, f"Harbours from Hills, page {page.number + 1}", size=8)
        page.draw_line((54, 64), (558, 64), width=1)
        paper.text(28, 72, *(f"{54 * page.number + row:03}" for row in range(54)), size=7, leading=12)
    assert paper.boxes() == {"1": near(54, 72, 294, 200)}


def test_tick_labels_that_recur_on_each_page_are_not_a_running_head():
    paper = Paper()
    paper.body(TOP, 400)
    for number in (1, 2):
        paper.new_page()
        paper.text(120, 73, "epoch 100", size=7)
        paper.figure(f"Figure {number}: A view.", box=(54, 84, 294, 200))
    assert paper.boxes() == {"1": near(54, 73, 294, 200), "2": near(54, 73, 294, 200)}


def test_supplement_that_repeats_its_labels_and_caption_on_each_page():
    paper = Paper()
    for number in (1, 2, 3):
        paper.centred(WIDE, 72, "Ground truth")
        paper.image((54, 84, 558, 690))
        paper.text(
            54,
            698,
            f"Figure {number}: More views of the harbour, as seen from the hill.",
            "Best on a screen.",
        )
        paper.new_page()
    figures = paper.extract().figures
    assert [figure.box for figure in figures] == [near(54, 72, 558, 690)] * 3
    assert all(figure.caption.endswith("on a screen.") for figure in figures)


def test_numbered_rows_of_a_matrix_are_not_line_numbers():
    paper = Paper()
    paper.text(70, 74, *map(str, range(1, 15)), size=7, leading=9)
    paper.figure(box=(82, 72, 294, 200))
    assert paper.boxes() == {"1": near(70, 72, 294, 200)}


def test_rule_that_closes_the_float_above_stays_out():
    paper = Paper()
    paper.page.draw_line((54, 110), (294, 110))
    paper.figure(box=(90, 120, 260, 200))
    assert paper.boxes() == {"1": near(90, 120, 260, 200)}


def test_author_portraits_are_no_figure():
    paper = Paper()
    paper.image((54, 72, 294, 200))
    paper.text(54, 208, CAPTION)
    paper.body(240, 400, LEFT)
    paper.image((318, 72, 390, 162))
    paper.body(TOP, 168, (400, 558))
    paper.body(168, 260, RIGHT)
    assert paper.boxes() == {"1": near(54, 72, 294, 200)}


def test_annotations_neither_extend_a_figure_nor_show_in_it():
    paper = Paper().figure()
    plain = paper.only_figure()
    paper.page.add_rect_annot((30, 40, 200, 120))
    paper.page.add_freetext_annot((60, 100, 280, 130), "Figure 9: A reader's remark.")
    marked = paper.only_figure()
    assert marked.box == plain.box
    assert (marked.render() == plain.render()).all()


def test_white_margins_of_a_bitmap_are_cut_off():
    paper = Paper()
    paper.image((54, 72, 294, 232), photo(40, 20, margin=10))
    paper.text(54, 236, CAPTION)
    figure = paper.only_figure()
    assert figure.box == pytest.approx((94, 112, 254, 192), abs=4)
    assert figure.render().shape[1] == pytest.approx(160 * 300 / 72, rel=0.05)


def test_white_paint_clipped_paths_and_mitres_add_nothing():
    paper = Paper()
    paper.page.draw_rect((20, 30, 310, 205), color=None, fill=(1, 1, 1))
    paper.raw("100 620 100 60 re W n 0 0 1 rg 0 300 600 480 re f")
    paper.raw("3 w 10 M 100 620 100 60 re S")
    paper.text(54, 208, CAPTION)
    assert paper.boxes() == {"1": near(98.5, 110.5, 201.5, 173.5)}


@pytest.mark.parametrize("in_one_path", [True, False])
def test_frame_round_figure_and_caption(in_one_path):
    paper = Paper()
    frame = pymupdf.Rect(54, 72, 294, 230)
    if in_one_path:
        paper.page.draw_rect(frame)
    else:
        for side in ((frame.tl, frame.tr), (frame.tr, frame.br), (frame.br, frame.bl), (frame.bl, frame.tl)):
            paper.page.draw_line(*side)
    paper.image((70, 82, 280, 200))
    paper.text(70, 210, CAPTION)
    assert paper.boxes() == {"1": near(70, 82, 280, 200)}


def test_crop_box_sets_the_origin():
    paper = Paper().figure()
    for page in paper.document:
        page.set_cropbox((30, 40, 590, 760))
    figure = paper.only_figure()
    assert figure.box == near(24, 32, 264, 160)
    assert figure.render()[8:-8, 8:-8].mean() < 120


@pytest.mark.parametrize(
    ("degrees", "box"), [(90, (592, 54, 720, 294)), (180, (318, 592, 558, 720)), (270, (72, 318, 200, 558))]
)
def test_sideways_figure_is_located_as_displayed_and_drawn_upright(degrees, box):
    paper = Paper().figure()
    upright = paper.only_figure()
    paper.page.set_rotation(degrees)
    figure = paper.only_figure()
    assert (figure.box, figure.caption) == (near(*box), upright.caption)
    assert figure.panels[0] == pytest.approx(upright.panels[0], abs=0.01)
    assert abs(figure.render().astype(int) - upright.render()).mean() < 20  # unrelated noise differs by 66


def test_paper_that_is_sideways_throughout_keeps_its_columns():
    paper = Paper()
    paper.table((324, 72, 554, 128))
    paper.image((54, 72, 294, 200))
    paper.text(54, 208, CAPTION)
    paper.body(240, 400, LEFT)
    paper.body(208, 400, RIGHT)
    for page in paper.document:
        page.set_rotation(90)
    assert paper.boxes() == {"1": near(592, 54, 720, 294)}


def test_landscape_page_whose_rotation_stands_it_upright():
    paper = Paper()
    paper.image((100, 150, 300, 650))
    paper.page.insert_text((318, 650), CAPTION, fontsize=9, fontname="tiro", rotate=90)
    paper.page.set_rotation(90)
    assert paper.boxes() == {"1": near(142, 100, 642, 300)}


def test_caption_without_graphics_is_noted():
    paper = Paper()
    paper.body(TOP, 200)
    paper.text(54, 230, CAPTION)
    extraction = paper.extract()
    assert extraction.figures == ()
    assert extraction.notes == ("figure 1 on page 2 has a caption but no graphics",)


def test_line_numbers_that_touch_the_text_stay_out():
    paper = Paper().figure()
    paper.text(44.5, 72, *(f"{row:03}" for row in range(54)), size=7, leading=12)
    assert paper.boxes() == {"1": near(55, 72, 294, 200)}


def test_an_animation_in_a_form_field_is_part_of_its_figure():
    paper = Paper().figure(box=(54, 140, 294, 200))
    frame = pymupdf.Widget()
    frame.field_type, frame.field_name = pymupdf.PDF_WIDGET_TYPE_BUTTON, "frame"
    frame.rect, frame.fill_color = pymupdf.Rect(54, 72, 294, 138), (0, 0.5, 0)
    paper.page.add_widget(frame)
    assert paper.boxes() == {"1": near(54, 72, 294, 200)}


def test_long_subcaptions_that_are_wider_than_a_centred_caption_belong_to_the_figure():
    paper = Paper()
    paper.image((60, 72, 288, 150))
    paper.body(154, 200, LEFT)
    paper.centred(LEFT, 206, "Figure 1: Two views of the same harbour, seen from a hill.")
    paper.body(240, 420, LEFT)
    paper.body(TOP, 420, RIGHT)
    assert paper.boxes()["1"][1] == pytest.approx(72, abs=2)


def test_watermark_under_the_running_text_is_no_part_of_a_figure():
    paper = Paper()
    paper.image((0, 60, 612, 505), photo(1, 1, margin=20))
    paper.body(72, 400)
    paper.image((54, 420, 294, 500))
    paper.text(54, 508, "Figure 1: A view of the harbour.")
    assert paper.only_figure().box == near(54, 420, 294, 500)
