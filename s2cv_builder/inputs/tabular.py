"""Reads text and CSV files as people and spreadsheets save them."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Generator, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from s2cv_builder.errors import UsageError

MAX_LIST_BYTES = 2**30  # unpacked; a release of all S2CV is a quarter of it
MAX_LINES = 2_000_000  # S2CV has 1.4 million figures, plots included; each row is held in memory
MAX_LINE_CHARACTERS = 2**20
SEPARATORS = "\t;,|"
SAMPLE_LINES = 200


def read_records(
    path: Path, columns: Collection[str], content: bytes | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows by column, below the first line that names two of the `columns`.

    All of them must be there. With `content`, the path only names the file.
    """
    header: list[str] = []
    names: list[str] = []
    for line_number, cells in read_text_rows(path, content, is_table=True):
        if not header:  # lines above it are a title
            names = list(map(column_name, cells))
            header = cells if len(set(names).intersection(columns)) >= 2 else []
            for name in columns if header else ():
                if names.count(name) != 1:
                    fault = "two columns" if name in names else "no column"
                    raise UsageError(f"{path}, line {line_number}: it has {fault} `{name}`")
        elif any(cells[len(header) :]):
            raise UsageError(f"{path}, line {line_number}: it has more cells than the header; quote its text")
        elif cells != header:  # which comes again where files were joined
            yield line_number, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    if not header:
        raise UsageError(f"{path} needs a header with the columns {', '.join(columns)}")


def read_text_rows(
    path: Path, content: bytes | None = None, is_table: bool = False
) -> Generator[tuple[int, list[str]], None, None]:
    """Line numbers and trimmed cells, without empty rows and comments."""
    try:
        with _open_text(path, content) as file:
            _require_within_limits(file, path, path.stat().st_size if content is None else len(content))
            lines = iter(file)
            sample = list(islice(lines, SAMPLE_LINES))
            reader = csv.reader(
                chain(sample, lines),
                delimiter=_separator(sample, is_table),
                skipinitialspace=True,
                strict=True,
            )
            for row in reader:
                cells = [cell.strip() for cell in row]
                is_comment = bool(cells) and (
                    cells[0].startswith("# ") or (cells[0][:1] == "#" and not cells[1:])
                )
                if any(cells) and not is_comment:  # a spreadsheet's #REF! starts no comment
                    yield reader.line_num, cells
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def column_name(cell: str) -> str:
    """`Paper ID` is `paper_id`."""
    return re.sub(r"\W+", "_", cell.lower()).strip("_")


def _open_text(path: Path, content: bytes | None) -> IO[str]:
    if content is not None:
        return io.StringIO(content.decode("utf-8-sig"), newline=None)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig")


def _require_within_limits(file: IO[str], path: Path, stored_bytes: int) -> None:
    """In a pass of its own, which takes a second where parsing as far as a limit would take a minute."""
    characters = lines = last_line = 0
    while block := file.read(MAX_LINE_CHARACTERS):
        characters, lines = characters + len(block), lines + block.count("\n")
        longest = last_line + len(block.partition("\n")[0])
        last_line = len(block.rpartition("\n")[2]) if "\n" in block else longest
        if (
            max(stored_bytes, characters) > MAX_LIST_BYTES
            or lines > MAX_LINES
            or longest >= MAX_LINE_CHARACTERS
        ):
            raise UsageError(f"{path}: a list may hold at most 1 GiB, in {MAX_LINES:,} lines of under 1 MiB")
    file.seek(0)


def _separator(lines: list[str], is_table: bool) -> str:
    """It stands in most lines of a table. In a plain list these signs are part of a few DOIs or URLs."""
    sample = [line for line in lines if line.strip() and not line.lstrip().startswith("# ")]
    unquoted = [re.sub('"[^"]*"', "", line) for line in sample]
    counts = {separator: sum(separator in line for line in unquoted) for separator in SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if is_table or (counts[best] > 1 and counts[best] * 2 >= len(sample)) else "\t"
