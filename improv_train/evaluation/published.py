"""The figures in the IMProv paper, for the settings that it reports. IoUs are fractions."""

from statistics import fmean

from improv_train.evaluation.sweep import Setting
from improv_train.improv.templates import MAPS

OVERALL = "mean"


def _folds(*mious: float) -> dict[tuple[str, str], dict[str, float]]:
    splits = {f"fold {fold}": miou for fold, miou in enumerate(mious)} | {OVERALL: round(fmean(mious), 4)}
    return {("segmentation", split): {"miou": miou} for split, miou in splits.items()}


# Trained on S2CV and LAION; one example in a 2x2 grid, and a text with the class.
MAIN: dict[tuple[str, str], dict[str, float]] = {
    **_folds(0.4258, 0.4481, 0.4073, 0.3372),
    ("detection", "val"): {"box-miou": 0.3047},  # the mean of four splits, which the paper does not define
    ("colourisation", "val"): {"mse": 0.57, "lpips": 0.34},
}
for kind, to_image, to_map in zip(MAPS, (0.61, 0.51, 0.59, 0.56), (0.52, 0.46, 0.50, 0.48), strict=True):
    MAIN[f"{kind}-to-image", "held out"] = {"lpips": to_image}
    MAIN[f"image-to-{kind}", "held out"] = {"lpips": to_map}

# The paper's figures for MAE-VQGAN, trained on CVF: what a model without text compares with.
WITHOUT_TEXT: dict[tuple[str, str], dict[str, float]] = {
    **_folds(0.2783, 0.3044, 0.2615, 0.2425),
    ("detection", "val"): {"box-miou": 0.25},
    ("colourisation", "val"): {"mse": 0.67, "lpips": 0.40},
}

# Means over the folds of Pascal-5i. The paper's nearest neighbours by a learned model stand for `embeddings`.
BY_EXAMPLES = {
    "none": {"location": 0.1839, "class": 0.1875},
    "other-class": {"none": 0.2673, "location": 0.3450, "class": 0.3629},
    "same-class": {"none": 0.3125, "location": 0.3662},
    "clip": {"none": 0.3814, "location": 0.4130, "class": 0.4199},
    "embeddings": {"none": 0.3907, "location": 0.4217, "class": 0.4268},
}
BY_GRID = {
    "3x3": {1: 0.3721, 2: 0.3978},
    "4x4": {1: 0.1642, 2: 0.1834, 3: 0.3078, 5: 0.3256, 7: 0.3311},
}


def source(task: str, reads_text: bool) -> str:
    if not reads_text:
        return "Published: MAE-VQGAN trained on CVF."
    if task == "segmentation":
        return (
            "Published: IMProv trained on S2CV and LAION, for a same-class example and the class in the "
            "text; otherwise the paper's ablations, probably on CCVF and LAION."
        )
    return "Published: IMProv trained on S2CV and LAION."


def published(
    task: str, split: str, setting: Setting, main_examples: str, reads_text: bool
) -> dict[str, float]:
    main = (setting.examples, setting.grid) == (main_examples, "2x2")
    if not reads_text:
        return WITHOUT_TEXT.get((task, split), {}) if main else {}
    if main and setting.text_name == "class":
        return MAIN.get((task, split), {})
    if (task, split) != ("segmentation", OVERALL):
        return {}
    if setting.grid not in BY_GRID:
        miou = BY_EXAMPLES.get(setting.examples, {}).get(setting.text_name)
    elif (setting.examples, setting.text_name) == ("embeddings", "class"):
        miou = BY_GRID[setting.grid].get(setting.shots)
    else:
        miou = None
    return {"miou": miou} if miou else {}
