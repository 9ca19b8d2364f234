import shutil

import numpy as np
import pytest
from PIL import Image

import improv_train as api
from improv_train.folders import files_under
from improv_train.images import open_image, open_mask, read_image
from improv_train.improv.layout import ONE_BY_TWO, TWO_BY_TWO, layout_for
from improv_train.improv.text import LEARNED, tokenize_texts
from tests.improv_train.figures import encoded, figure
from tests.improv_train.test_cli import improv


@pytest.fixture(scope="module")
def prompter(run):
    return api.Prompter(run)


def patch_numbers(rows, columns):
    return [14 * row + column for row in rows for column in columns]


def test_two_by_two_geometry():
    canvas = TWO_BY_TWO.compose([Image.new("RGB", (40, 90), colour) for colour in ("red", "lime", "blue")])
    expected = np.full((224, 224, 3), 255)
    expected[:111, :111], expected[:111, 113:] = (255, 0, 0), (0, 255, 0)
    expected[113:, :111], expected[113:, 113:] = (0, 0, 255), 0
    assert np.array_equal(canvas, expected)
    assert TWO_BY_TWO.patches()[1].tolist() == patch_numbers(range(7, 14), range(7, 14))


def test_one_by_two_geometry():
    expected = np.full((224, 224, 3), 255)
    expected[55:166, :111], expected[55:166, 113:] = (255, 0, 0), 0
    assert np.array_equal(ONE_BY_TWO.compose([Image.new("RGB", (9, 9), "red")]), expected)
    assert ONE_BY_TWO.patches()[1].tolist() == patch_numbers(range(3, 11), range(7, 14))
    assert len(ONE_BY_TWO.patches().visible) == 196 - 56


def test_unused_cells_are_white_and_not_fed_to_the_model():
    layout = layout_for(1, "3x3")
    expected = np.full((224, 224, 3), 255)
    expected[76:149, 76:149], expected[76:149, 151:] = (255, 0, 0), (0, 255, 0)
    expected[151:, 76:149], expected[151:, 151:] = (0, 0, 255), 0
    assert np.array_equal(
        layout.compose([Image.new("RGB", (9, 9), c) for c in ("red", "lime", "blue")]), expected
    )
    visible, hidden = layout.patches()
    assert hidden.tolist() == patch_numbers(range(9, 14), range(9, 14))
    assert sorted([*visible, *hidden]) == patch_numbers(range(4, 14), range(4, 14))
    assert layout_for(1, "4x4").patches().visible.tolist() == patch_numbers(range(10, 14), range(10))
    assert [layout_for(count).name for count in (0, 1, 2, 3, 7)] == ["1x2", "2x2", "3x3", "4x4", "4x4"]


@pytest.mark.parametrize("examples", [0, 1, 2, 5])
def test_only_the_hole_is_painted(prompter, examples):
    answer = prompter.prompt(figure(1), [(figure(0), figure(3))] * examples, "Left - input image")
    hole = layout_for(examples).hole
    assert answer.image.size == figure(1).size
    assert answer.inpainted.crop(hole).getbbox()
    answer.inpainted.paste("black", hole)
    assert answer.inpainted == answer.prompt


def test_the_model_gets_the_examples_in_order_and_the_text(prompter):
    red, lime, blue = (Image.new("RGB", (9, 9), colour) for colour in ("red", "lime", "blue"))
    given = []
    with prompter.painter.model.register_forward_pre_hook(lambda model, inputs: given.extend(inputs)):
        prompter.prompt(blue, [(red, lime)], "outline")
    pixels, tokens, visible, hidden = given
    corners = [pixels[0, :, y, x].tolist() for y in (0, 223) for x in (0, 223)]
    assert corners == [[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]]
    assert tokens.tolist() == tokenize_texts(["outline"], LEARNED).tolist()
    assert (visible.shape, hidden[0].tolist()) == ((1, 147), patch_numbers(range(7, 14), range(7, 14)))


def test_texts_are_the_papers():
    assert [
        api.task_text("segmentation", "horse", level) for level in ("none", "task", "location", None)
    ] == [
        "",
        "Image Segmentation",
        "Left - input image, right: Black and white foreground background segmentation",
        "Left - input image, right - Black and white foreground-background segmentation of horse",
    ]
    assert api.task_text("detection", "a {b}").endswith("segmentation of a {b} of rectangle shape")


def test_a_mask_paints_only_its_pixels_and_hides_what_was_there(prompter):
    image, mask = figure(1).resize((700, 500)), Image.new("P", (700, 500))
    mask.putpalette([0, 0, 0, 128, 0, 0])
    for box in (100, 90, 330, 300), (650, 450, 651, 451):
        mask.paste(1, box)
    region = np.asarray(mask) == 1
    answer = prompter.inpaint(image, mask)
    assert np.array_equal(np.asarray(answer.image)[~region], np.asarray(image)[~region])
    assert answer.hole.getbbox() == (32, 40, 209, 202)
    image.paste("magenta", mask=Image.fromarray(region))
    assert prompter.inpaint(image, mask) == answer

    for wrong, cause in (
        (Image.new("L", (700, 500)), "mask is empty"),
        (Image.new("L", (700, 500), 255), "touches every patch"),
        (mask.resize((500, 700)), "the mask is 500x700"),
    ):
        with pytest.raises(api.UsageError, match=cause):
            prompter.inpaint(image, wrong)


def test_a_folder_gets_the_answers_of_its_images_one_by_one(prompter, run, tmp_path):
    photos = tmp_path / "my photos"
    (photos / "été").mkdir(parents=True)
    answers = {
        "a.png": "a.png.png",
        "A.JPG": "A.JPG.png",
        "b.canvas.png": "b.canvas.png.png",
        "b.png": "b.png",
    }
    answers["été/c.jpeg"] = "été/c.png"
    for seed, name in enumerate(answers):
        figure(seed).save(photos / name)
    (photos / "a.txt").write_text("no image")
    for _ in range(2):  # the first answers are not queries the second time
        result = improv(
            "prompt {run} --query {d} --out {d}/out --batch-size 2 --task segmentation", run=run, d=photos
        )
        assert "5 answers" in result.stdout
        assert "a.txt" in result.stdout
    for query, name in answers.items():
        alone = np.asarray(prompter.prompt(photos / query, text=api.task_text("segmentation")).image, float)
        assert np.abs(alone - read_image(photos / "out" / name)).mean() < 1
    assert len(list((photos / "out").rglob("*.png"))) == 10
    with pytest.raises(api.UsageError, match="among the queries"):
        prompter.prompt_folder(photos, photos)


def test_a_phone_photograph_gets_an_upright_answer(prompter, tmp_path):
    upright, sideways = figure(1).resize((120, 200)), Image.Exif()
    sideways[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "phone.png", exif=sideways)
    assert prompter.prompt(str(tmp_path / "phone.png")) == prompter.prompt(upright)


def test_moved_run_gives_the_same_answer_unless_its_vqgan_is_swapped(prompter, run, other_vqgan, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved")
    assert api.Prompter(moved).prompt(figure(1)) == prompter.prompt(figure(1))
    shutil.copy(other_vqgan / "vqgan.safetensors", moved)
    with pytest.raises(api.ImprovError, match="not the one that it was trained with"):
        api.Prompter(moved)


def test_an_answer_replaces_only_an_earlier_answer(prompter, tmp_path):
    photograph = tmp_path / "photograph.png"
    figure(0).save(photograph)
    _, canvas = prompter.prompt(photograph).save(tmp_path / "answer.png")
    first = read_image(canvas)
    answer = prompter.prompt(photograph, text="a long text " * 20)
    answer.save(tmp_path / "answer.png")
    assert np.array_equal(read_image(tmp_path / "answer.png"), answer.image)
    assert read_image(canvas).height > first.height
    with pytest.raises(api.UsageError, match="choose another --out"):
        answer.save(photograph)
    assert read_image(photograph) == figure(0)


def test_an_answer_never_replaces_its_own_query(prompter, run, tmp_path):
    earlier, _ = prompter.prompt(figure(0)).save(tmp_path / "answer.png")
    result = improv("prompt {run}/checkpoint.safetensors --query {a} --out {a}", run=run, a=earlier)
    assert "is also an input" in result.stderr
    result = improv("prompt {run}/checkpoint.safetensors --query {d} --out {d}/next", run=run, d=tmp_path)
    assert "1 answers" in result.stdout  # and none for the canvas


def test_images_are_read_as_they_look():
    assert read_image(encoded(Image.new("RGBA", (1, 1), (0, 0, 0, 0)))).getpixel((0, 0)) == (255, 255, 255)
    assert read_image(encoded(Image.new("I;16", (1, 1), 0x8000))).getpixel((0, 0)) == (128, 128, 128)
    sideways = Image.Exif()
    sideways[0x0112], sideways[0x010F] = 6, "A camera"
    for file_format in "JPEG", "PNG", "WEBP", "TIFF":
        assert read_image(encoded(Image.new("RGB", (4, 2)), file_format, exif=sideways)).size == (2, 4)
    text_as_width = sideways.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x00\x00\x02")
    assert read_image(encoded(Image.new("RGB", (4, 2)), "JPEG", exif=text_as_width)).size == (2, 4)


def test_a_damaged_avif_file_is_named(tmp_path):
    (tmp_path / "web.avif").write_bytes(encoded(figure(0), "AVIF").replace(b"av01", b"none"))
    with pytest.raises(api.UsageError, match=r"cannot read the image .*web\.avif"):
        open_image(tmp_path / "web.avif")


def test_heic_and_16_bit_files_are_read_and_unbounded_ones_refused(tmp_path):
    open_image(figure(0))  # which lets Pillow write HEIC too
    Image.new("RGB", (64, 32), (200, 40, 40)).save(tmp_path / "phone.HEIC")
    assert open_image(tmp_path / "phone.HEIC").getpixel((9, 9)) == pytest.approx((200, 40, 40), abs=3)
    Image.new("I;16", (1, 1), 0x4000).save(tmp_path / "depth.pgm")
    assert open_image(tmp_path / "depth.pgm").getpixel((0, 0)) == (64, 64, 64)
    for unbounded in Image.new("F", (1, 1), 0.5), Image.new("I", (1, 1), 2**20), Image.new("I", (1, 1), -1):
        with pytest.raises(api.UsageError, match="no fixed range"):
            open_image(unbounded)


@pytest.mark.parametrize(
    ("mode", "background", "stroke", "clear"),
    [
        ("1", 0, 1, True),
        ("RGBA", (255, 255, 255, 0), "white", True),
        ("I;16", 0, 65535, True),
        ("L", 0, 1, False),
        ("I;16", 0, 255, False),
        ("RGBA", (0, 0, 0, 0), "black", False),
    ],
)
def test_a_mask_is_read_as_drawn_or_refused(mode, background, stroke, clear):
    mask = Image.new(mode, (9, 9), background)
    assert not open_mask(mask).getbbox()
    mask.paste(Image.new(mode, (3, 4), stroke), (2, 2))
    if clear:
        assert open_mask(mask).getbbox() == (2, 2, 5, 6)
    else:
        with pytest.raises(api.UsageError, match="is not empty, but looks black"):
            open_mask(mask)


def test_linked_folders_are_listed_once(tmp_path):
    for name in "elsewhere/b.png", "queries/a.png":
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "queries" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "queries")
    assert files_under(tmp_path / "queries") == [tmp_path / "queries" / n for n in ("a.png", "linked/b.png")]
