"""Finds a trained model by name or path: a run of ours, the IMProv release or MAE-VQGAN."""

from dataclasses import asdict
from pathlib import Path

from huggingface_hub import snapshot_download

from improv_train.checkpoint import CHECKPOINT_FILE, Checkpoint, RunState
from improv_train.downloads import Download
from improv_train.errors import ImprovError, UsageError, one_line
from improv_train.improv.mae_vqgan import read_mae_vqgan
from improv_train.improv.model import Improv, ImprovConfig
from improv_train.improv.release import RELEASE_PARTS, read_release
from improv_train.progress import Progress, no_progress
from improv_train.runs import open_run
from improv_train.settings import IMPROV_RELEASE, MAE_VQGAN_DRIVE_IDS
from improv_train.vqgan.file import VQGAN_FILE
from improv_train.vqgan.model import Vqgan

ARCHITECTURE = "improv"
RELEASE_REPOSITORY = "xvjiarui/IMProv-v1-0"
DRIVE_URL = "https://drive.usercontent.google.com/download?export=download&confirm=t&id={}"


def load_model(source: str | Path, *, progress: Progress = no_progress) -> tuple[Improv, Vqgan]:
    """A model and the VQGAN whose codes it predicts. That of the IMProv release can only decode."""
    path = Path(source)
    if source == IMPROV_RELEASE:
        path = _download_release()
    elif source in MAE_VQGAN_DRIVE_IDS:
        url = DRIVE_URL.format(MAE_VQGAN_DRIVE_IDS[str(source)])
        path = Download(str(source), url, "IMPROV_MAE_VQGAN_URL").cached(_convert_mae_vqgan, progress)

    if path.name == CHECKPOINT_FILE:
        path = path.parent
    if (path / CHECKPOINT_FILE).is_file():
        return _read_run(path)
    if (path / "mask_image_model").is_dir():
        return read_release(path)
    if path.is_file():
        return read_mae_vqgan(path)
    raise UsageError(
        f"{source} is not a run of `improv train`, a copy of the IMProv release, an MAE-VQGAN .pth file, "
        f"or one of {', '.join([IMPROV_RELEASE, *MAE_VQGAN_DRIVE_IDS])}"
    )


def _read_run(run: Path) -> tuple[Improv, Vqgan]:
    config, vqgan = open_run(run, ARCHITECTURE)
    model = Improv(ImprovConfig.from_header(config["model"]))
    Checkpoint(run).restore_model(model)
    return model, vqgan


def _download_release() -> Path:
    try:
        return Path(
            snapshot_download(RELEASE_REPOSITORY, allow_patterns=[f"{part}/*" for part in RELEASE_PARTS])
        )
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise ImprovError(
            f"could not download {RELEASE_REPOSITORY} ({one_line(error)}): give the path of a copy"
        ) from error


def _convert_mae_vqgan(file: Path, run: Path) -> None:
    model, vqgan = read_mae_vqgan(file)
    vqgan.save(run / VQGAN_FILE, {"source": run.name})
    config = {"architecture": ARCHITECTURE, "vqgan": vqgan.fingerprint(), "model": asdict(model.config)}
    Checkpoint(run).save(config, model, optimizer=None, state=RunState())
