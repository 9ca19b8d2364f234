"""Tokenizes a dataset of figures, trains IMProv or M2oEGPT, and prompts and scores the result."""

from importlib import import_module
from typing import TYPE_CHECKING

from improv_train.errors import ImprovError, UsageError
from improv_train.improv.templates import task_text
from improv_train.m2oe.settings import M2OE_PRESETS, Description, M2oePreset, M2oeRecipe
from improv_train.settings import PRESETS, FitSettings, Preset, Recipe, Stack, Sweep, ViewSettings

if TYPE_CHECKING:
    from improv_train.data.tokenize import tokenize
    from improv_train.evaluation.run import evaluate
    from improv_train.improv.prompting import Prompter
    from improv_train.improv.published import load_model
    from improv_train.m2oe.bench import bench_m2oe
    from improv_train.m2oe.evaluation import evaluate_m2oe
    from improv_train.m2oe.prompting import M2oePrompter
    from improv_train.m2oe.training import train_m2oe
    from improv_train.speed.bench import bench
    from improv_train.studies import changed_codes, loss_by_crops
    from improv_train.training import train
    from improv_train.vqgan.fit import fit_vqgan
    from improv_train.vqgan.published import load_vqgan
else:
    # These need torch, which takes seconds to import, so each loads when it is first used.
    _MODULES = {
        "changed_codes": "studies",
        "loss_by_crops": "studies",
        "bench": "speed.bench",
        "load_model": "improv.published",
        "tokenize": "data.tokenize",
        "evaluate": "evaluation.run",
        "Prompter": "improv.prompting",
        "train": "training",
        "train_m2oe": "m2oe.training",
        "M2oePrompter": "m2oe.prompting",
        "evaluate_m2oe": "m2oe.evaluation",
        "bench_m2oe": "m2oe.bench",
        "fit_vqgan": "vqgan.fit",
        "load_vqgan": "vqgan.published",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = [
    "M2OE_PRESETS",
    "PRESETS",
    "Description",
    "FitSettings",
    "ImprovError",
    "M2oePreset",
    "M2oePrompter",
    "M2oeRecipe",
    "Preset",
    "Prompter",
    "Recipe",
    "Stack",
    "Sweep",
    "UsageError",
    "ViewSettings",
    "bench",
    "bench_m2oe",
    "changed_codes",
    "evaluate",
    "evaluate_m2oe",
    "fit_vqgan",
    "load_model",
    "load_vqgan",
    "loss_by_crops",
    "task_text",
    "tokenize",
    "train",
    "train_m2oe",
]
