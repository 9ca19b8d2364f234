"""The user's own verdicts, in the CSV file that the filter is refitted from."""

import threading
from pathlib import Path

from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.labels import COLUMNS, labels_as_csv, read_labels
from s2cv_builder.inputs.tabular import read_records


class Corrections:
    """The file is the only copy, so that a second gallery or an editor may change it between two clicks."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        self._lock = threading.Lock()

    def read(self) -> dict[str, bool]:
        with self._store.reporting_errors():
            content = self._store.read(self._name) if self._store.exists(self._name) else b""
        if not content.strip():
            return {}
        path = Path(self._name)
        labels = read_labels(path, content)
        # A click writes the file anew, which would lose a title, a comment or another column.
        rows = [row for _, row in read_records(path, COLUMNS, content)]
        lines = [line for line in content.splitlines() if line.strip(b' \t,;|"')]
        if len(lines) != 1 + len(labels) or any(sum(map(bool, row.values())) > len(COLUMNS) for row in rows):
            raise UsageError(
                f"{self._store}/{self._name} holds more than a verdict for each key, and the gallery would "
                "write over the rest: give it another file as --corrections"
            )
        return labels

    def set(self, key: str, has_image: bool | None) -> dict[str, bool]:
        """None takes a correction back. Returns them all."""
        with self._lock, self._store.reporting_errors():
            verdicts = self.read()
            if has_image is None:
                verdicts.pop(key, None)
            else:
                verdicts[key] = has_image
            self._store.save(self._name, labels_as_csv(verdicts))
        return verdicts
