import csv
import io
import json
import os
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import ExifTags, Image

from demo.pictures import png_bytes
from demo.sample_papers import tar
from s2cv_builder import BuildError, FilterSettings, UsageError
from s2cv_builder.dataset.store import Store
from s2cv_builder.filter.api import filter_dataset, score_images
from s2cv_builder.filter.picture import Picture
from s2cv_builder.filter.table import Scored
from tests.s2cv_builder.filter.pictures import photograph, plot
from tests.s2cv_builder.helpers import figures, samples, write


def saved(image, file_format):
    image.save(file := io.BytesIO(), file_format)
    return file.getvalue()


def index(dataset):
    return json.loads((dataset / "dataset.json").read_text())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "filtered-into")
    return {path: path.read_bytes() for path in files}


def test_a_folder_of_images_gives_a_table(tmp_path, command, caplog):
    ink = Image.new("RGBA", plot().size)
    ink.putalpha(plot().convert("L").point(lambda level: 255 - level))
    deep = Image.fromarray(np.asarray(photograph().convert("L"), np.uint16) * 257)
    files = {
        "cat.JPG": saved(photograph(1).convert("CMYK"), "JPEG"),
        "more/deep.png": png_bytes(deep),
        "more/transparent, plot.png": png_bytes(ink),
        "cut.png": png_bytes(photograph())[:500],
        os.fsdecode(b"\xff.png"): "not an image",
        "notes.txt": "passed over",
        "=1+1.png": png_bytes(plot()),
        "vector.PDF": "%PDF-",
    }
    (write(tmp_path / "images", files) / "dangling.png").symlink_to("nowhere")
    printed = command("filter", tmp_path / "images", "--out", table := tmp_path / "scores.csv")

    assert "2 with an image, 2 without, 3 not judged" in printed
    assert "1 files such as vector.PDF are not judged" in caplog.text
    rows = csv.DictReader(table.read_text().splitlines())
    assert {row["key"]: (row["has_image"], bool(row["error"])) for row in rows} == {
        "cat.JPG": ("true", False),
        "more/deep.png": ("true", False),
        "more/transparent, plot.png": ("false", False),
        "cut.png": ("", True),
        "dangling.png": ("", True),
        "'=1+1.png": ("false", False),
        r"\xff.png": ("", True),
    }


def test_any_webdataset_gives_a_row_for_each_sample(tmp_path):
    first = {"a/0.txt": b"", "a/0.left.jpg": saved(photograph(), "JPEG"), "a/0.right.png": png_bytes(plot())}
    shards = {"0.tar": tar(first), "1.tar.gz": tar({"1.webp": saved(plot(), "WEBP")}, compress=True)}
    folder = write(tmp_path / "shards", shards)

    table = tmp_path / "scores.parquet"
    assert score_images(folder, table) == Scored(1, 1, 0)
    rows = pq.read_table(table, columns=["key", "shard", "has_image"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [("a/0", "0.tar", True), ("1", "1.tar.gz", False)]
    assert score_images(folder / "0.tar", tmp_path / "one.csv") == Scored(1, 0, 0)


def test_a_cut_shard_is_named_and_leaves_no_table(tmp_path):
    folder = write(tmp_path / "shards", {"0.tar": tar({"0.png": png_bytes(photograph())})[:2000]})
    with pytest.raises(BuildError, match=r"0\.tar is not a whole tar file"):
        score_images(folder, tmp_path / "scores.csv")
    assert list(tmp_path.iterdir()) == [folder]


def test_filtering_later_gives_what_a_filtered_build_does(unfiltered, filtered, out):
    before = contents(unfiltered)
    result = filter_dataset(unfiltered, out)

    assert (result.newly_dropped, result.admitted_without_pixels, result.dataset.figures_kept) == (8, 0, 4)
    assert samples(out) == samples(filtered)
    assert index(out) == index(filtered)
    assert contents(unfiltered) == before


def test_another_threshold_counts_the_figures_that_have_no_pixels(filtered, out, tmp_path, command):
    shutil.copytree(filtered, source := tmp_path / "source")
    for table in source.glob("figures/*"):  # as if the plots had been close calls
        rows = pq.read_table(table)
        scores = [0.3 if row["thumbnail"] else row["score"] for row in rows.to_pylist()]
        pq.write_table(rows.set_column(rows.column_names.index("score"), "score", [scores]), table)

    printed = command("filter", source, "--out", out, "--threshold", 0.2)
    assert "Passing now, but without pixels: 4" in printed
    assert samples(out) == samples(filtered)
    assert index(out)["settings"]["threshold"] == 0.2


def test_a_built_dataset_gives_a_table_with_its_dropped_figures_too(filtered, tmp_path):
    assert score_images(filtered, tmp_path / "scores.csv") == Scored(4, 8, 0)


def test_datasets_and_tables_may_be_on_s3(unfiltered, filtered, s3_bucket, out):
    remote = f"{s3_bucket}/filter"
    filter_dataset(unfiltered, f"{remote}/dataset")
    filter_dataset(f"{remote}/dataset", out)
    assert samples(out) == samples(filtered)

    scored = score_images(f"{remote}/dataset/train", f"{remote}/scores.csv")
    assert scored.with_image == sum(row["kept"] and row["split"] == "train" for row in figures(out))
    assert Store(remote).read("scores.csv").startswith(b'"key"')


def test_nothing_is_written_over(filtered, tmp_path):
    before = contents(filtered)
    with pytest.raises(UsageError, match="exists"):
        filter_dataset(filtered, filtered, FilterSettings(threshold=1))
    with pytest.raises(UsageError, match="exists"):
        score_images(filtered, filtered / "papers/papers.parquet")
    assert contents(filtered) == before


def test_wrong_inputs_name_their_cause(tmp_path, out):
    folder = write(tmp_path / "folder", {"notes.txt": ""})
    with pytest.raises(UsageError, match="holds no image"):
        score_images(folder, tmp_path / "scores.csv")
    with pytest.raises(UsageError, match="No such file"):
        score_images(tmp_path / "absent", tmp_path / "scores.csv")
    with pytest.raises(UsageError, match=r"need a \.csv or \.parquet table"):
        filter_dataset(folder, out)
    with pytest.raises(UsageError, match="parquet is not a table's name"):
        score_images(folder, "parquet")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_huge_image_is_shrunk_before_it_is_copied_and_stands_upright(monkeypatch):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("LA", (400, 200)).save(file := io.BytesIO(), "PNG", exif=exif)
    monkeypatch.setattr("s2cv_builder.bitmaps._LARGEST_COPIED_PIXELS", 200 * 100)
    pixels = Picture.decode(file.getvalue()).pixels
    assert (pixels.shape, pixels.min()) == ((200, 100, 3), 255)


@pytest.mark.parametrize(
    ("field", "wrong_field", "height"),
    [("010f0002", "01000002", 40), ("01120003", "01120005", 20)],
    ids=["text as the width", "a fraction as the orientation"],
)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
def test_a_photograph_with_a_wrong_exif_field_is_read(field, wrong_field, height):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "A camera"
    wrong = exif.tobytes().replace(bytes.fromhex(field), bytes.fromhex(wrong_field))
    assert wrong != exif.tobytes()
    Image.new("RGB", (40, 20)).save(file := io.BytesIO(), "JPEG", exif=wrong)
    assert len(Picture.decode(file.getvalue()).pixels) == height
