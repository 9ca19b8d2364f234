"""The verdicts that a user has given: a CSV with the columns `key` and `has_image`."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from s2cv_builder.dataset.store import file_at
from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import PathLike
from s2cv_builder.inputs.tabular import read_records

COLUMNS = KEY_COLUMN, VERDICT_COLUMN = "key", "has_image"
VERDICTS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


def read_corrections(paths: Iterable[PathLike]) -> dict[str, bool]:
    """By key. A later file overrules an earlier one."""
    corrections: dict[str, bool] = {}
    for path in paths:
        store, name = file_at(path)
        with store.reporting_errors():  # the gallery saves them beside a dataset, which may be on S3
            labels = read_labels(Path(path)) if store.is_local else read_labels(Path(name), store.read(name))
        if not labels:
            raise UsageError(f"{path} has no verdict under {VERDICT_COLUMN}")
        corrections |= labels
    return corrections


def read_labels(path: Path, content: bytes | None = None) -> dict[str, bool]:
    """A row with an empty verdict is passed over."""
    labels: dict[str, bool] = {}
    for line_number, row in read_records(path, COLUMNS, content):
        where, key, cell = f"{path}, line {line_number}", row[KEY_COLUMN].lower(), row[VERDICT_COLUMN]
        if not cell:
            continue
        if (verdict := VERDICTS.get(cell.lower())) is None:
            raise UsageError(f"{where}: {VERDICT_COLUMN} must be true or false, not {cell!r}")
        if not key:
            raise UsageError(f"{where}: the {KEY_COLUMN} is missing")
        if labels.setdefault(key, verdict) != verdict:
            raise UsageError(f"{where}: an earlier line says the opposite of {key}")
    return labels


def labels_as_csv(labels: Mapping[str, bool]) -> bytes:
    text = io.StringIO()
    rows = ([key, str(has_image).lower()] for key, has_image in sorted(labels.items()))
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *rows])
    return text.getvalue().encode()
