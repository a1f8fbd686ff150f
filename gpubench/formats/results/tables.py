"""CSV as programs print it and spreadsheets save it: among other text, with the header repeated."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gpubench.formats.results.fields import Fields, at_line
from gpubench.formats.results.records import ResultSource
from gpubench.formats.text import MAX_TEXT_BYTES
from gpubench.model.errors import InputError

Cell = str | int | float | None

_SEPARATORS = ",;\t|"
_PADDING = _SEPARATORS + '" '
_CANDIDATE = re.compile(r"\[(\d{1,9})\]:?\s*")  # hipblaslt-bench numbers its headers
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[-=+@]|'*[\t\r]")
# In a log, a row starts with one word. Banners start with several, and rocBLAS's trace with its name.
_LOGGED_ROW = re.compile(r'(?!rocblas_)"? *+[-\w.]++ *+"? *+[,;\t|]|[NTC]$')

csv.field_size_limit(MAX_TEXT_BYTES)  # one cell of the tidy CSV holds all of a case's samples


@dataclass(frozen=True)
class Row:
    cells: Fields
    candidate: int  # the number before the header, or 0
    unfinished: bool  # the file ends here, without a line break


@dataclass
class _Header:
    names: list[str]
    separator: str
    line: int
    candidate: int
    rows: int = 0


def column_pattern(names: str) -> re.Pattern[str]:
    """Finds a header by one of its columns, whatever stands between that column's words."""
    names = re.sub("[-_]", "[-_ ]", names)
    return re.compile(rf'(?<![^\n,;\t|:\] ])"?(?:{names})"? *(?:[,;\t|]|$)', re.IGNORECASE | re.MULTILINE)


def read_table(source: ResultSource, marker: re.Pattern[str], *, in_log: bool = False) -> Iterator[Row | str]:
    """Rows and other lines, in order. Outside a log, all that follows a header must be rows."""
    header: _Header | None = None
    lines = source.lines()
    for number, whole_line in lines:
        line = whole_line.strip(" \n\ufeff")
        if prefix := in_log and _CANDIDATE.match(line):
            line = line[prefix.end() :]
        if not line.strip(_PADDING):
            continue
        if _is_header(line, marker):
            _check_has_rows(source, header, repeated_by=line)
            header = _read_header(source, line, number, int(prefix[1]) if prefix else 0)
        elif header and (_LOGGED_ROW.match(line) if in_log else not line.startswith(("# ", "```"))):
            header.rows += 1
            # A quoted cell may go on over more lines.
            rest = (more for _, more in lines)
            cells = _split(source, number, chain([line + "\n"], rest), header.separator)
            yield Row(_named(source, number, header, cells), header.candidate, not whole_line.endswith("\n"))
        else:
            yield line.strip(_PADDING)
    if in_log:
        _check_has_rows(source, header)


def read_rows(source: ResultSource, marker: re.Pattern[str]) -> Iterator[Row]:
    return (row for row in read_table(source, marker) if isinstance(row, Row))


def write_table(header: Sequence[str] | None, rows: Iterable[Sequence[Cell]]) -> str:
    output = io.StringIO()
    for row in chain([header] if header else [], rows):
        csv.writer(output, lineterminator="\n").writerow(map(_as_text_cell, row))
    return output.getvalue()


def _as_text_cell(cell: Cell) -> Cell:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _is_header(line: str, marker: re.Pattern[str]) -> bool:
    # A header has no number for a cell, which a row that happens to hold a column's name does.
    is_wide = max(map(line.strip(_PADDING).count, _SEPARATORS)) > 1
    return is_wide and bool(marker.search(line)) and not re.search(r'[,;\t|] *+"?(\d|\[)', line)


def _read_header(source: ResultSource, line: str, number: int, candidate: int) -> _Header:
    separator = max(_SEPARATORS, key=line.count)
    names = [name.replace(" (", "(").replace(" ", "_") for name in _split(source, number, [line], separator)]
    while not names[-1]:
        names.pop()
    return _Header(names, separator, number, candidate)


def _check_has_rows(source: ResultSource, header: _Header | None, repeated_by: str = "") -> None:
    if header and not header.rows and repeated_by != header.separator.join(header.names):
        raise InputError(
            f"{source.name}:{header.line}: no values follow this header; the file is cut, or the program "
            "died here. Remove the line to read the rest"
        )


def _split(source: ResultSource, number: int, lines: Iterable[str], separator: str) -> list[str]:
    try:
        cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"{source.name}:{number}: {error}; the file is cut, or a quote is astray") from None
    return [cell.strip() for cell in cells]


def _named(source: ResultSource, number: int, header: _Header, cells: list[str]) -> Fields:
    locate = at_line(source.name, number)

    if len(cells) > len(header.names):
        cells = _rejoin_parentheses(cells)
    if len(cells) < len(header.names) or any(cells[len(header.names) :]):
        cause = "the row is cut" if len(cells) < len(header.names) else "a value holds an unquoted separator"
        raise locate(
            (), f"{len(cells)} values for the {len(header.names)} columns of line {header.line}; {cause}"
        )
    texts = (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells)
    data = {name: text for name, text in zip(header.names, texts, strict=False) if name}
    return Fields(data, locate, comma_is_decimal=header.separator != ",")


def _rejoin_parentheses(cells: list[str]) -> list[str]:
    """Grouped GEMM prints `(128,256)` unquoted."""
    groups: list[list[str]] = []
    for cell in cells:
        if groups and groups[-1][0].startswith("(") and not groups[-1][-1].endswith(")"):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return [",".join(group) for group in groups]
