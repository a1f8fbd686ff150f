"""A table of shapes: columns m, n and k, and any of the bench programs' or the suite's names for the rest."""

import csv
import re
from collections.abc import Iterable, Sequence

from gpubench.formats.problems.bench_options import ALIASES, KEYS, read_options
from gpubench.formats.problems.entries import LEADING_DIMENSIONS, STRIDES
from gpubench.formats.problems.groups import CallTally
from gpubench.model.errors import InputError

_COLUMNS = ALIASES | {
    "dtype": "precision",
    "type": "precision",
    "datatype": "precision",
    "data_type": "precision",
    "acc_type": "compute_type",
    "batch_size": "batch_count",
    "b": "batch_count",
    "trans_a": "transa",
    "trans_b": "transb",
    "activation": "activation_type",
    "amax": "amaxd",
    "in_place": "c_equal_d",
    "count": "calls",
    "call_count": "calls",
    "weight": "calls",
}
_KNOWN = KEYS | {"calls", "trans", "bias", "scales"}
_WHOLE = ("m", "n", "k", "batch_count", *LEADING_DIMENSIONS, *STRIDES)
_TOTAL = re.compile(r"\s*(grand |sub-?)?totals?:?\s*", re.IGNORECASE)
_DELIMITERS = ",;\t| "


def find_delimiter(line: str) -> str | None:
    """The separator, if this line is the header."""
    if len(line) > 10_000:
        return None
    for delimiter in _DELIMITERS:
        names = [_column(cell) for cell in line.strip().split(delimiter)]
        # A title can mention M, N and K between spaces.
        if set(names) >= set("mnk") and (delimiter != " " or _KNOWN.issuperset(filter(None, names))):
            return delimiter
    return None


def read_shapes(lines: Iterable[str], name: str, header_line: int, delimiter: str, tally: CallTally) -> None:
    """`lines` start with the header."""
    lines = (line.strip() for line in lines) if delimiter == " " else lines
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(rows)
        columns = _columns(header)
        ignored = [cell.strip() for cell in header if cell.strip() and _column(cell) not in _KNOWN]
        if ignored:
            tally.warnings.append(f"{name}:{header_line}: these columns are not read: {', '.join(ignored)}")
        for row in rows:
            if any(_TOTAL.fullmatch(cell) for cell in row):
                tally.warnings.append(
                    f"{name}:{header_line + rows.line_num - 1}: a row of totals is left out"
                )
            elif _is_data(row, header):
                _read_row(_cells(row, columns), delimiter, tally)
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}:{header_line + rows.line_num - 1}: {error}") from None


def _column(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip().strip('"#').strip().lower())
    name = re.sub(r"^\[\d+\]:?", "", name)  # hipblaslt-bench numbers its headers
    return _COLUMNS.get(name, name)


def _columns(header: Sequence[str]) -> list[str]:
    columns = [_column(cell) for cell in header]
    for column in _KNOWN:
        if columns.count(column) > 1:
            same = " and ".join(f"'{cell}'" for cell in header if _column(cell) == column)
            raise InputError(f"the columns {same} mean the same; keep one")
    return columns


def _is_data(row: Sequence[str], header: Sequence[str]) -> bool:
    is_rule = not "".join(row).strip(" \t:-")
    return not is_rule and not row[0].lstrip().startswith("#") and row != header


def _cells(row: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    if any(columns[len(row) :]) or any(map(str.strip, row[len(columns) :])):
        raise InputError(f"this row has {len(row)} cells and the header {len(columns)}; it may be cut")
    cells = {column: cell.strip().lower() for column, cell in zip(columns, row, strict=False) if cell.strip()}
    for column, what in (("m", "m"), ("n", "n"), ("k", "k"), ("precision", "the type"), ("calls", "calls")):
        if column in columns and column not in cells:
            raise InputError(f"the cell for {what} is empty; fill it, or remove the row")
    return cells


def _read_row(cells: dict[str, str], delimiter: str, tally: CallTally) -> None:
    for column in cells.keys() & _WHOLE:
        cells[column] = _ungrouped(cells[column])
    for column in cells.keys() & {"alpha", "beta", "calls"}:
        cells[column] = _decimal(column, cells[column], delimiter)
    if trans := cells.get("trans"):
        cells["transa"], cells["transb"] = trans[:1], trans[1:]
    if (bias := cells.get("bias", "none")) != "none":
        is_flag = bias in ("0", "1", "true", "false", "yes", "no")
        cells |= {"bias_vector": bias} if is_flag else {"bias_vector": "1", "bias_type": bias}
    if not re.fullmatch("none|[abcd]*", scales := cells.get("scales", "")):
        raise InputError(f"scales is '{scales}'; use the letters of the scaled operands, such as ab")
    cells |= {f"scale{operand}": "1" for operand in "abcd" if operand in scales}
    for column in cells.keys() & {"transa", "transb"}:
        cells[column] = {"0": "n", "false": "n", "1": "t", "true": "t"}.get(cells[column], cells[column])
    tally.leaves_open(cells)
    tally.add(read_options(cells, "neither"), _calls(cells.get("calls")))


def _ungrouped(cell: str) -> str:
    """A size is whole, so a mark before three digits can only group thousands."""
    if re.fullmatch(r"[1-9]\d{0,2}([,.'\u2019\s_]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    return re.sub(r"[.,]0{1,2}$", "", cell)


def _decimal(column: str, cell: str, delimiter: str) -> str:
    if re.fullmatch(r"-?[1-9]\d{0,2}([,'\s]\d{3})+", cell) and (delimiter == "," or "," not in cell):
        return re.sub(r"[,'\s]", "", cell)
    if re.fullmatch(r"-?[1-9]\d{0,2}[,.]\d{3}", cell) and (delimiter == ";" or "," in cell):
        raise InputError(
            f"{column} is '{cell}', which may be thousands or a fraction; write it without the mark"
        )
    return cell.replace(",", ".")


def _calls(cell: str | None) -> float | None:
    if cell is None:
        return None
    if not re.fullmatch(r"\+?(\d{1,18}\.?\d*|\.\d+)(e[-+]?\d{1,2})?", cell):
        raise InputError(f"the number of calls is '{cell[:40]}'; write a number, 0 or more")
    return int(cell) if cell.isdecimal() else float(cell)
