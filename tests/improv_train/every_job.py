"""Each job, briefly, on whichever device there is. `test_devices.py` compares what they give."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import open_clip

import improv_train as api
from improv_train.data.tokens import TokenRows
from tests.improv_train.figures import figure, write_dataset


def run_every_job(inputs, out):
    """`inputs` has the fixtures of the test. Returns lists of numbers, by name."""
    return _improv(inputs, Path(out)) | _m2oe(inputs, Path(out))


def _improv(inputs, out):
    vqgan, run, pairs = inputs["vqgan"], inputs["run"], inputs["pairs"]
    stored, bare = (write_dataset(out / name, [range(4)], [range(4, 6)]) for name in ("stored", "bare"))
    fitted = api.fit_vqgan(bare, out / "vqgan", api.FitSettings(steps=2, codes=8))
    tokens = TokenRows(sorted(api.tokenize(stored, vqgan, api.ViewSettings(1)).folder.glob("*.arrow")))

    losses = _resumed(api.train, [stored, bare], out / "improv", inputs["preset"], vqgan)
    answer = api.Prompter(run).prompt(figure(0), [(figure(1), figure(2))], "a text")
    open_clip.add_model_config(inputs["clip"].with_suffix(".json"))
    sweep = api.Sweep(examples=["clip"], clip_model=f"{inputs['clip'].stem}:{inputs['clip']}")
    (row,) = api.evaluate(run, "pairs", pairs, sweep=sweep, metrics=["mse", "lpips"]).rows
    return {
        "fitted": [fitted.psnr_db],
        "codes": tokens.draw(0, 0, None, None).codes.tolist(),
        "improv losses": losses,
        "answer": np.mean(answer.image, (0, 1)).tolist(),
        "improv scores": [score.mean for score in row.scores.values()],
    }


def _m2oe(inputs, out):
    run, coco, datasets = inputs["both"], inputs["coco"], [inputs["coco"], inputs["genome"]]
    losses = _resumed(api.train_m2oe, datasets, out / "m2oe", inputs["m2oe_preset"], inputs["scene_vqgan"])
    example = figure(0), api.Description("lemon", (0, 0, 9, 9), "a lemon")
    answers = api.M2oePrompter(run).prompt_many([figure(1), figure(2)], [example])
    row = api.evaluate_m2oe(run, "segmentation", coco, shots=[1], cases=2).rows[0]
    return {
        "m2oe losses": losses,
        "confidences": [answer.confidence for answer in answers],
        "m2oe scores": [row.scores["mae"].mean],
    }


def _resumed(train, datasets, out, preset, vqgan):
    def stop(done, total, note):
        if done == 2:
            raise InterruptedError

    with suppress(InterruptedError):
        train(datasets, out, preset, vqgan=vqgan, progress=stop)
    return [losses.validation for losses in train(datasets, out, preset, vqgan=vqgan)]
