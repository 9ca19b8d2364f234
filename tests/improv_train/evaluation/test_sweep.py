from functools import partial

import numpy as np
import pytest

import improv_train as api
from improv_train.evaluation.benchmarks import read_benchmark
from improv_train.evaluation.embeddings import clip_embeddings, stored_embeddings
from improv_train.evaluation.examples import choose_episodes
from improv_train.evaluation.metrics import mse
from improv_train.evaluation.sheet import Extremes, Shown
from improv_train.evaluation.sweep import list_settings
from improv_train.progress import no_progress
from tests.improv_train.evaluation import folders
from tests.improv_train.evaluation.folders import Oracle
from tests.improv_train.test_cli import improv


@pytest.fixture(scope="module")
def voc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voc")
    folders.write_pascal_5i(folder)
    return folder


@pytest.fixture(scope="module")
def pascal(voc):
    return read_benchmark("segmentation", voc, 40)


@pytest.mark.parametrize(("choice", "alike"), [("same-class", {True}), ("other-class", {False})])
def test_examples_are_seeded_and_never_the_query(pascal, choice, alike):
    episodes = choose_episodes(pascal.splits, choice, 7, seed=0)
    pairs = [(each.query, example) for split in episodes for each in split for example in each.examples]
    assert {query.label == example.label for query, example in pairs} == alike
    assert all(query.name != example.name for query, example in pairs)
    assert all(len(set(each.examples)) == 7 for each in episodes[0])
    assert [each.cut(1) for each in episodes[3]] == choose_episodes(pascal.splits, choice, 1, seed=0)[3]
    assert episodes != choose_episodes(pascal.splits, choice, 7, seed=1)


def test_nearest_examples_by_a_users_vectors(pascal, tmp_path):
    path = tmp_path / "vectors.npz"
    angles = {f"2007_{fold}{n:05}.jpg": 0.02 * n**2 for fold in range(4) for n in range(8)}
    lengths = np.random.default_rng(0).uniform(1, 9, len(angles))
    vectors = {
        name: [r * np.cos(a), r * np.sin(a)] for (name, a), r in zip(angles.items(), lengths, strict=True)
    }
    np.savez(path, **vectors)
    episode = choose_episodes(pascal.splits, "embeddings", 3, 0, partial(stored_embeddings, path))[1][8]
    assert [item.name[-1] for item in (episode.query, *episode.examples)] == ["4", "3", "5", "2"]
    assert {item.label for item in episode.examples} == {episode.query.label}

    for change, message in [
        ([0, 0], "zero or not finite"),
        ([1, 2, 3], "differ in length"),
        (None, "lacks 1 "),
    ]:
        changed = vectors | {"2007_100004.jpg": change}
        np.savez(path, **{name: vector for name, vector in changed.items() if vector})
        with pytest.raises(api.UsageError, match=message):
            choose_episodes(pascal.splits, "embeddings", 1, 0, partial(stored_embeddings, path))


def test_clip_finds_the_like_input_and_never_looks_at_a_target(clip, tmp_path):
    known = folders.write_pairs(tmp_path, each=6)
    known[0].query.save(tmp_path / "input" / "4.jpg", quality=50)
    known[0].target.save(tmp_path / "output" / "2.png")
    embed = partial(clip_embeddings, f"{clip.stem}:{clip}", no_progress)
    (episodes,) = choose_episodes(read_benchmark("pairs", tmp_path, None).splits, "clip", 1, 0, embed)
    assert [episodes[n].examples[0].name for n in (0, 4)] == ["4", "0"]


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ({}, ["same-class 2x2 1 class"]),
        ({"grids": ["1x2"]}, ["none 1x2 0 class"]),
        ({"grids": ["1x2"], "everything": True, "text_levels": ["task"]}, ["none 1x2 0 task"]),
        ({"examples": ["none", "clip"]}, ["none 1x2 0 class", "clip 2x2 1 class"]),
        ({"shots": [0, 2]}, ["none 1x2 0 class", "same-class 3x3 2 class"]),
        ({"embeddings": "e.npz", "text_levels": ["none"]}, ["embeddings 2x2 1 none"]),
        (
            {"grids": ["3X3", "4x4"], "shots": [1, 3], "texts": ["a"]},
            ['same-class 3x3 1 "a"', 'same-class 4x4 1 "a"', 'same-class 4x4 3 "a"'],
        ),
    ],
)
def test_settings(pascal, sweep, expected):
    settings = list_settings(api.Sweep(**sweep), "segmentation", pascal, reads_text=True)
    assert [" ".join(map(str, setting.columns().values())) for setting in settings] == expected


def test_full_sweep_has_every_published_setting(pascal):
    sweep = api.Sweep(everything=True, embeddings="e.npz")
    assert len(list_settings(sweep, "segmentation", pascal, reads_text=True)) == (1 + 4 * 3) * 4
    assert {each.text for each in list_settings(sweep, "segmentation", pascal, reads_text=False)} == {""}


def test_first_example_lies_beside_the_query_and_is_the_one_copied(tmp_path):
    known = folders.write_pairs(tmp_path, each=3)
    np.savez(tmp_path / "e.npz", **{"0": [1, 0], "1": [0, 1], "2": [1, 0.1]})
    oracle, sweep = Oracle(known), api.Sweep(grids=["3x3"], embeddings=tmp_path / "e.npz")
    (row,) = api.evaluate(oracle, "pairs", tmp_path, sweep=sweep).rows
    targets = [each.target.resize((111, 111)) for each in known]
    copied = [mse(targets[nearest], targets[query]) for query, nearest in enumerate([2, 2, 0])]
    assert row.copy["mse"].mean == pytest.approx(np.mean(copied))
    above = np.asarray(oracle.asked[0].image.crop((151, 76, 224, 149)), float)
    assert np.abs(above - np.asarray(known[2].target.resize((73, 73)))).mean() < 1


def test_a_class_of_one_image_is_left_out_and_counted(tmp_path):
    known = folders.write_pairs(tmp_path, ["many"])
    for side in "input", "output":
        folders.photograph(77, tmp_path / side / "lone" / "0.png")
    report = api.evaluate(Oracle(known), "pairs", tmp_path)
    assert (report.rows[0].cases, "too few examples" in report.table()) == (4, True)


def test_a_bad_file_or_folder_stops_the_run_before_any_painting(tmp_path):
    oracle = Oracle(folders.write_pairs(tmp_path, each=150))
    with pytest.raises(api.UsageError, match="is a file, not a folder"):
        api.evaluate(oracle, "pairs", tmp_path, tmp_path / "input" / "0.jpg" / "results")
    last = tmp_path / "input" / "99.jpg"
    last.write_bytes(last.read_bytes()[:900])
    with pytest.raises(api.UsageError, match=r"cannot read the image .*99"):
        api.evaluate(oracle, "pairs", tmp_path)
    assert not oracle.asked


def test_an_interrupted_sweep_resumes_unless_its_data_changed(tmp_path):
    known, out = folders.write_pairs(tmp_path), tmp_path / "out"
    sweep = partial(api.evaluate, task="pairs", data=tmp_path, sweep=api.Sweep(texts=["a", "b", "c"]))
    whole, oracle = sweep(Oracle(known)), Oracle(known)

    def interrupt(*_):
        if len(oracle.asked) > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(oracle, out=out, progress=interrupt)
    target = tmp_path / "output" / "1.png"
    folders.photograph(99, target)
    with pytest.raises(api.UsageError, match="was made with episodes"):
        sweep(oracle, out=out)
    known[1].target.save(target)
    oracle.asked.clear()
    assert sweep(oracle, out=out) == whole
    assert [canvas.text for canvas in oracle.asked] == [*"bbbbcccc"]


def test_a_second_evaluation_is_kept_out_of_a_folder_in_use(tmp_path):
    oracle = Oracle(folders.write_pairs(tmp_path))
    evaluate = partial(api.evaluate, oracle, "pairs", tmp_path, tmp_path / "out", cases=1)

    def second(*_):
        with pytest.raises(api.ImprovError, match="another improv command is writing"):
            evaluate()

    assert evaluate(progress=second).complete
    assert len(oracle.asked) == 1


def test_sheet_keeps_both_ends():
    extremes = Extremes("mse", ["answer"], higher_is_better=False)
    for score in np.random.default_rng(0).permutation(100):
        extremes.add(Shown(score, "", [folders.photograph(0).point(lambda _, level=score: level)]))
    sheet = extremes.draw()
    shades = [[sheet.getpixel((left, 70 + 135 * row))[0] for row in range(6)] for left in (30, 170)]
    assert shades == [[0, 1, 2, 3, 4, 5], [99, 98, 97, 96, 95, 94]]


def test_command_sweeps_and_replaces_no_results(run, voc, tmp_path):
    command = (
        "eval {run} segmentation {voc} --out {out} --cases 2 --grid 1x2 --grid 4x4 --shots 1 --text {text}"
    )
    paths = {"run": run, "voc": voc, "out": tmp_path, "text": "a|b\n<i>{class}"}
    result = improv(f"{command} --text-level class", **paths)
    assert result.exit_code == 0, result.output
    assert len(list(tmp_path.glob("sheet-*.png"))) == 4
    table = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert table in result.stdout
    assert r'"a\|b \<i\>{class}"' in table
    again = improv(command, **paths)
    assert (again.exit_code, "already holds results.json" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pascal", "unknown benchmark pascal: choose from segmentation"),
        ("pairs --examples nearest", "unknown examples nearest"),
        ("pairs --examples other-class", "have no classes"),
        ("pairs --examples embeddings", "need each other"),
        ("pairs --embeddings {data}/input/0.jpg", "not an .npz file"),
        ("pairs --examples random --grid 1x2", "need a grid of 2x2"),
        ("pairs --grid 5x5", "unknown grid"),
        ("pairs --grid 2x2 --shots 2", "holds 1 examples at most, not 2"),
        ("pairs --shots 8", "holds 7 examples at most"),
        ("pairs --examples none --grid 4x4", "a 4x4 grid suits none"),
        ("pairs --position-scale nan", "position scale must be above 0"),
        ("pairs --grid 4x4", "no query has 7 random examples"),
        ("pairs --text-level class", "give --text"),
        ("pairs --text {{class}}", "not every image has a class"),
        ("pairs --metric psnr", "unknown metric"),
        ("pairs --cases 0", "cases must be above 0"),
    ],
)
def test_wrong_call_gets_one_line_and_writes_nothing(arguments, cause, run, tmp_path):
    folders.write_pairs(tmp_path)
    result = improv(f"eval {{run}} {arguments} {{data}} --out {{data}}/out", run=run, data=tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, cause in line) == (2, True), line
    assert not (tmp_path / "out").exists()
