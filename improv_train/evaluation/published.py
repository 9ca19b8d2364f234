"""The figures in the IMProv paper, for the settings that it reports. IoUs are fractions."""

from improv_train.evaluation.sweep import Setting
from improv_train.improv.templates import MAPS

OVERALL = "mean"

# Trained on S2CV and LAION; one example in a 2x2 grid, and a text with the class.
MAIN: dict[tuple[str, str], dict[str, float]] = {
    **{
        ("segmentation", split): {"miou": miou}
        for split, miou in {
            "fold 0": 0.4258,
            "fold 1": 0.4481,
            "fold 2": 0.4073,
            "fold 3": 0.3372,
            OVERALL: 0.4046,
        }.items()
    },
    ("detection", "val"): {"box-miou": 0.3047},  # the mean of four splits, which the paper does not define
    ("colourisation", "val"): {"mse": 0.57, "lpips": 0.34},
}
for kind, to_image, to_map in zip(MAPS, (0.61, 0.51, 0.59, 0.56), (0.52, 0.46, 0.50, 0.48), strict=True):
    MAIN[f"{kind}-to-image", "held out"] = {"lpips": to_image}
    MAIN[f"image-to-{kind}", "held out"] = {"lpips": to_map}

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

SOURCE = "Published: IMProv trained on S2CV and LAION."
NOTES = {
    "segmentation": "Published: IMProv trained on S2CV and LAION for same-class examples with the class "
    "in the text; otherwise the paper's ablations, probably on CCVF and LAION. MAE-VQGAN's mean is 0.272.",
    "detection": f"{SOURCE} MAE-VQGAN scores 0.250.",
    "colourisation": f"{SOURCE} MAE-VQGAN scores 0.67 and 0.40.",
}


def published(task: str, split: str, setting: Setting, main_examples: str) -> dict[str, float]:
    if (setting.examples, setting.grid, setting.text_name) == (main_examples, "2x2", "class"):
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
