import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from demo.pictures import loss_plot, png_bytes
from demo.sample_papers import SampleFigure, pdf_paper
from s2cv_builder import BuildError, BuildSettings, RunOptions, UsageError, build
from s2cv_builder.clean import image_folders
from s2cv_builder.clean.licences import licence_name
from tests.replica import Entry
from tests.replica.library import ARXIV_LICENCE
from tests.s2cv_builder.helpers import (
    cvpr_manifest,
    figure_of,
    figures,
    jpeg_copy,
    pdf,
    samples,
    scene,
    write,
)


def test_figures_that_print_a_benchmark_image_are_dropped(replica, tmp_path, out):
    coffee = Image.fromarray(data.coffee())
    benchmark = {
        "n01/coffee.PNG": png_bytes(coffee),
        "blank.png": png_bytes(Image.new("RGB", (99, 99))),
        "list.txt": "",
    }
    others = [scene(subject, 1) for subject in ("a cat", "an astronaut", "a rocket")]
    detection = jpeg_copy(coffee.resize((150, 150)), 50)
    ImageDraw.Draw(detection, "RGBA").rectangle((30, 20, 110, 100), (0, 0, 255, 70), "lime", 2)
    one_file = Image.new("RGB", (420, 230), "white")
    one_file.paste(others[0], (5, 5))
    one_file.paste(coffee.resize((210, 140)), (205, 30))
    cases = {
        "overlaid": [*others, detection],
        "one_file": [one_file],
        "grey_square": [ImageOps.fit(coffee, (128, 128)).convert("L")],
        "clean": [*others, Image.new("RGB", (192, 192))],
    }
    folder = write(
        tmp_path / "in", {f"{name}.pdf": pdf_paper([figure_of(*cells)]) for name, cells in cases.items()}
    )
    write(tmp_path / "voc", benchmark)
    build(folder, out, BuildSettings(keep="all", exclude_images=tmp_path.glob("voc*")))

    dropped = ("excluded_image", "it prints n01/coffee.PNG")
    assert {row["paper_id"]: (row["drop_reason"], row["error"]) for row in figures(out)} == {
        "overlaid": dropped,
        "one_file": dropped,
        "grey_square": dropped,
        "clean": (None, None),
    }
    assert len(samples(out)) == 3
    with pytest.raises(UsageError, match="built with exclude_images = '2 images"):
        build(folder, out, BuildSettings(keep="all"))


@pytest.mark.parametrize(
    ("files", "message"),
    [({}, "No such file"), ({"a.txt": ""}, "holds no image"), ({"a.jpg": "x"}, "a.jpg cannot be read")],
)
def test_a_wrong_folder_of_images_is_refused(replica, tmp_path, out, files, message):
    with pytest.raises(UsageError, match=message):
        build(
            write(tmp_path / "in", {"a.pdf": pdf(0)}),
            out,
            BuildSettings(exclude_images=[write(tmp_path / "voc", files)]),
        )
    assert not out.exists()


@pytest.mark.parametrize(
    ("stated", "name"),
    [
        ("http://creativecommons.org/licenses/by/4.0/", "cc-by"),
        ("http://creativecommons.org/licenses/by-nc-sa/3.0/", "cc-by-nc-sa"),
        ("http://creativecommons.org/publicdomain/zero/1.0/", "cc0"),
        ("CCBY", "cc-by"),
        ("CCBYNCND", "cc-by-nc-nd"),
        ("public-domain", "cc0"),
        (ARXIV_LICENCE, "arxiv"),
        ("other-oa", "unknown"),
        (None, "unknown"),
    ],
)
def test_licence_names(stated, name):
    assert licence_name(stated) == name


def test_only_the_named_licences_are_kept_and_none_is_guessed(serve, tmp_path, out):
    replica = serve(
        Entry("Open", pdf(0), arxiv_id="1901.00001", licence="http://creativecommons.org/licenses/by/4.0/"),
        Entry("The same figure, not open", pdf(0), arxiv_id="1901.00002"),
        Entry("Non-commercial", pdf(2), link="/2.pdf", link_licence="CCBYNC"),
    )
    arguments = cvpr_manifest(tmp_path), out, BuildSettings(licences=["cc-by", "cc0"])
    with pytest.raises(BuildError, match="licences of 2 papers are not known yet"):
        build(*arguments, RunOptions(look_up_licences=False), services=replica.services())
    assert build(*arguments, services=replica.services()).dataset.figures_dropped == {"licence": 2}
    assert [row["paper_id"] for row in figures(out) if row["kept"]] == ["1901.00001"]


def test_no_thumbnail_stays_of_a_paper_under_another_licence(replica, tmp_path, out):
    plot = SampleFigure([loss_plot(np.random.default_rng(0), "png")], "png", "Training loss.")
    build(write(tmp_path / "in", {"a.pdf": pdf_paper([plot])}), out, BuildSettings(licences=["cc-by"]))
    assert [(row["drop_reason"], row["thumbnail"]) for row in figures(out)] == [("no_image", None)]


def test_a_lone_folder_of_sixteen_bit_images_and_a_lone_licence(replica, tmp_path, out):
    scan = scene("an astronaut", 0).convert("L")
    write(tmp_path, {"scans/a.png": png_bytes(Image.fromarray(np.asarray(scan, np.uint16) * 257))})
    settings = BuildSettings(exclude_images=str(tmp_path / "scans"), licences="Unknown")
    build(write(tmp_path / "in", {"a.pdf": pdf_paper([figure_of(scan.convert("RGB"))])}), out, settings)
    assert [row["drop_reason"] for row in figures(out)] == ["excluded_image"]


def test_the_limit_on_images_counts_all_the_folders(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(["voc/1.jpg", "voc/2.jpg", "imagenet/3.jpg"], ""))
    monkeypatch.setattr(image_folders, "MAX_IMAGES", 2)
    assert [name for name, _ in image_folders.images_in(tmp_path / "voc")] == ["1.jpg", "2.jpg"]
    with pytest.raises(UsageError, match=r"at most 2 images .*imagenet passes that"):
        image_folders.images_in([tmp_path / "voc", tmp_path / "imagenet"])
