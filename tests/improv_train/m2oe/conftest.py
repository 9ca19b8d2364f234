from dataclasses import replace

import pytest

import improv_train as api
from improv_train.m2oe.grammar import TEMPLATE, Grammar
from improv_train.m2oe.vocabulary import Vocabulary, learn_tokenizer
from proofs.m2oe_data import write_coco, write_visual_genome
from proofs.scenes import KINDS


@pytest.fixture(scope="session")
def coco(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"), train=12, validation=8, seed=0)


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    return write_visual_genome(tmp_path_factory.mktemp("genome"), count=200, seed=0)


@pytest.fixture(scope="session")
def scene_vqgan(tmp_path_factory, coco):
    folder = tmp_path_factory.mktemp("scene_vqgan")
    api.fit_vqgan(coco, folder, api.FitSettings(steps=30, codes=32))
    return folder


@pytest.fixture(scope="session")
def brief():
    """Makes the tiny preset smaller and shorter still."""

    def preset(preset_changes=None, **changes):
        tiny = api.M2OE_PRESETS["tiny"]
        short = {"steps": 4, "batch_size": 4, "checkpoint_every": 4, "validation_images": 2, "muon": False}
        small = {
            "stack": api.Stack(16, 2, 2),
            "head_start": False,
            "recipe": replace(tiny.recipe, **short | changes),
        }
        return replace(tiny, **small | (preset_changes or {}))

    return preset


@pytest.fixture(scope="session")
def both(tmp_path_factory, coco, genome, scene_vqgan, brief):
    """A run on masks and captions."""
    folder = tmp_path_factory.mktemp("both")
    api.train_m2oe([coco, genome], folder, brief(held_out=("nut",)), vqgan=scene_vqgan)
    return folder


@pytest.fixture(scope="session")
def grammar():
    tokenizer = learn_tokenizer(
        [*TEMPLATE, " a small large at the top bottom left right", *(f" {name}" for name in KINDS)]
    )
    return Grammar(Vocabulary(tokenizer.get_vocab_size(), 32, tags=True), tokenizer, length=36)
