"""Runs an evaluation's trials, and saves the results after each, so that the same call resumes."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from improv_train.errors import require
from improv_train.evaluation.report import Columns, Report, Row
from improv_train.evaluation.sheet import Extremes
from improv_train.files import atomic, require_same, sole_writer
from improv_train.outputs import write_png
from improv_train.runs import RESUME_REMEDY

log = logging.getLogger(__name__)

RESULTS_FILE, TABLE_FILE = "results.json", "results.md"
RESULTS_KIND, RESULTS_VERSION = "improv eval", 1


@dataclass(frozen=True)
class Trial:
    """The work for one setting."""

    setting: Columns  # which each of its rows has
    sheet_name: str
    run: Callable[[], tuple[list[Row], Extremes]]


def run_trials(blank: Report, trials: Sequence[Trial], published_note: str, folder: Path | None) -> Report:
    """Fills in the rows of `blank`. The note joins its own once a row has published figures."""
    with sole_writer(folder) if folder else nullcontext():
        earlier = unfinished_results(folder)
        if folder and earlier:
            require_same(earlier.inputs, blank.inputs, folder, RESUME_REMEDY)
        report = earlier or blank
        for number, trial in enumerate(trials, 1):
            if any(trial.setting.items() <= row.setting.items() for row in report.rows):
                continue
            words = ", ".join(f"{name} {value}" for name, value in trial.setting.items())
            log.info("Setting %d of %d: %s", number, len(trials), words or blank.benchmark)
            new_rows, extremes = trial.run()
            rows = report.rows + new_rows
            notes = blank.notes + [published_note] * any(row.published for row in rows)
            report = replace(blank, rows=rows, notes=notes, complete=number == len(trials))
            if folder:
                write_png(extremes.draw(), folder / f"sheet-{trial.sheet_name}.png")
                _save(report, folder)
    return report


def unfinished_results(folder: Path | None) -> Report | None:
    """What an interrupted evaluation left. Results take hours, so any others are refused, not replaced."""
    if folder is None:
        return None
    with suppress(OSError, msgspec.DecodeError):
        report = msgspec.json.decode((folder / RESULTS_FILE).read_bytes(), type=Report)
        if not report.complete:
            return report
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(existing.is_dir(), f"{existing} is a file, not a folder")
    require(os.access(existing, os.W_OK), f"{existing} cannot be written to")
    for name in RESULTS_FILE, TABLE_FILE:
        require(not (folder / name).exists(), f"{folder} already holds {name}: choose another --out")
    return None


def _save(report: Report, folder: Path) -> None:
    content = {"kind": RESULTS_KIND, "format_version": RESULTS_VERSION, **asdict(report)}
    for name, text in (RESULTS_FILE, json.dumps(content, indent=2)), (TABLE_FILE, report.table()):
        with atomic(folder / name) as partial:
            partial.write_text(text + "\n", encoding="utf-8")
