"""Every point, packed twice: by case for a case's page, and by commit for comparing two commits."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.analysis.history.trends import Trend
from gpubench.store.series import PointContext

Chunks = Iterator[tuple[int, dict[str, Any]]]  # with the first case or position that each holds
Columns = dict[str, NDArray[Any]]

_CHUNK_POINTS = 30_000  # under a megabyte


def case_chunks(trends: Sequence[Trend], contexts: Sequence[PointContext]) -> Chunks:
    for start, end in _ranges([len(trend.points) for trend in trends]):
        columns = _columns(trends, start, end, ("commit", "context", "value", "low", "high"))
        yield start, _pack(columns, contexts)


def commit_chunks(trends: Sequence[Trend], contexts: Sequence[PointContext]) -> Chunks:
    columns = _columns(trends, 0, len(trends), ("commit", "context", "value"))
    order = np.argsort(columns["commit"], kind="stable")
    counts = np.bincount(columns["commit"])
    offsets = np.r_[0, np.cumsum(counts)]
    for start, end in _ranges(counts.tolist()):
        rows = order[offsets[start] : offsets[end]]
        yield start, _pack({name: column[rows] for name, column in columns.items()}, contexts)


def _ranges(counts: list[int]) -> Iterator[tuple[int, int]]:
    """Runs of items that hold about a chunk's worth of points."""
    chunk_of_item = (np.cumsum(counts) - counts) // _CHUNK_POINTS
    starts = np.flatnonzero(np.diff(chunk_of_item, prepend=-1))
    return pairwise([*starts.tolist(), len(counts)])


def _columns(trends: Sequence[Trend], start: int, end: int, names: tuple[str, ...]) -> Columns:
    columns = {name: np.concatenate([trend.points[name] for trend in trends[start:end]]) for name in names}
    counts = [len(trend.points) for trend in trends[start:end]]
    return columns | {"case": np.repeat(np.arange(start, end, dtype=np.int32), counts)}


def _pack(columns: Columns, contexts: Sequence[PointContext]) -> dict[str, Any]:
    used, columns["context"] = np.unique(columns["context"], return_inverse=True)
    return {
        "columns": {name: _typed_array(column) for name, column in columns.items()},
        "contexts": [asdict(contexts[index]) for index in used],
    }


def _typed_array(column: NDArray[Any]) -> list[str]:
    """numpy's name for the narrowest type that will do, and the little-endian bytes in base 64."""
    narrow = np.dtype(np.float32) if column.dtype.kind == "f" else np.min_scalar_type(column.max(initial=0))
    return [narrow.name, base64.b64encode(column.astype(narrow.newbyteorder("<")).tobytes()).decode()]
