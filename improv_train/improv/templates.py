"""The texts that name a task, at four levels of detail. Imports no torch, so that `--help` can list them."""

from dataclasses import dataclass

from improv_train.errors import require

TEXT_LEVELS = ("none", "task", "location", "class")
CLASS_FIELD = "{class}"


@dataclass(frozen=True)
class Template:
    task: str
    location: str
    with_class: str


# The file suffix of each kind of map in Prompt Diffusion's dataset, and our words for it.
MAPS = {
    "depth": ("depth", "depth map"),
    "edges": ("hed", "edge map"),
    "segments": ("seg", "segmentation map"),
    "normals": ("normal", "surface normal map"),
}


def _worded(task: str, left: str, right: str) -> Template:
    """In the manner of the paper's texts, where it gives none."""
    location = f"Left - {left}, right - {right}"
    return Template(task, location, f"{location} of {CLASS_FIELD}")


TEMPLATES = {
    "segmentation": Template(
        "Image Segmentation",
        "Left - input image, right: Black and white foreground background segmentation",
        "Left - input image, right - Black and white foreground-background segmentation of {class}",
    ),
    "detection": Template(
        "Object Detection",
        "Left - input image, right - Black and white foreground background segmentation of rectangle shape",
        "Left - input image, right - Black and white foreground background segmentation of {class} "
        "of rectangle shape",
    ),
    "colourisation": Template(
        "Image Colorization",
        "Colorization results: Left - input image, Right - Colorized image",
        "Colorization results: Left - input image, Right - Colorized image of {class}",
    ),
}
for kind, (_, words) in MAPS.items():
    TEMPLATES[f"image-to-{kind}"] = _worded(f"Image to {words}", "input image", words)
    TEMPLATES[f"{kind}-to-image"] = _worded(f"{words.capitalize()} to image", words, "generated image")


def task_named(name: str) -> str:
    """In any letter case, and in either spelling."""
    return name.lower().replace("colorization", "colourisation")


def template(task: str, level: str) -> str:
    require(task_named(task) in TEMPLATES, f"unknown task {task}: choose from {', '.join(TEMPLATES)}")
    require(level in TEXT_LEVELS, f"unknown text level {level}: choose from {', '.join(TEXT_LEVELS)}")
    texts = TEMPLATES[task_named(task)]
    return ("", texts.task, texts.location, texts.with_class)[TEXT_LEVELS.index(level)]


def fill(text: str, class_name: str | None) -> str:
    require(class_name or CLASS_FIELD not in text, "the text names a class, and none is given")
    return text.replace(CLASS_FIELD, class_name or "")


def task_text(task: str, class_name: str | None = None, level: str | None = None) -> str:
    """The paper's text for a task. By default it is as detailed as what is given allows."""
    level = level or ("class" if class_name else "location")
    return fill(template(task, level), class_name)
