"""A problem as a workload's file gives it. A log can hold a million, so one is small and quick to make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from gpubench.model.errors import InputError
from gpubench.model.gemm import Gemm

LEADING_DIMENSIONS = ("lda", "ldb", "ldc", "ldd")
STRIDES = ("stride_a", "stride_b", "stride_c", "stride_d")


@dataclass(frozen=True, eq=False)
class Variant:
    """Everything but the sizes. Equal variants are one object, which makes entries quick to compare."""

    template: Gemm
    obstacle: str  # why gpubench cannot run it, or empty

    def label(self, sizes: str) -> str:
        dtype, trans, _, *options = self.template.label.split("/")
        return "/".join([dtype, trans, sizes, *options])

    def without_obstacle(self) -> "Variant":
        return variant(self.template, "")


@cache
def variant(template: Gemm, obstacle: str) -> Variant:
    return Variant(template, obstacle)


class Entry(NamedTuple):
    variant: Variant
    m: int
    n: int
    k: int
    batch: int
    storage: tuple[tuple[str, int], ...]  # the leading dimensions and strides that are not packed

    def gemm(self) -> Gemm:
        sizes = {"m": self.m, "n": self.n, "k": self.k, "batch": self.batch}
        return replace(self.variant.template, **sizes, **dict(self.storage))  # type: ignore[arg-type]

    def with_obstacle(self, obstacle: str) -> "Entry":
        return self._replace(variant=variant(self.variant.template, obstacle))

    @property
    def is_empty(self) -> bool:
        return min(self.m, self.n, self.k, self.batch) < 1

    @property
    def obstacle(self) -> str:
        if self.variant.obstacle or self.is_empty:
            return self.variant.obstacle or "a size below 1"
        if self.storage and any(name == "stride_d" for name, _ in self.storage):
            try:
                self.gemm()
            except InputError:
                return "batches of D that overlap"
        return ""

    @property
    def label(self) -> str:
        """As in a case's id, even for a problem that cannot be made."""
        try:
            return self.gemm().label
        except InputError:
            named = [("batch", self.batch)] * (self.batch != 1) + list(self.storage)
            sizes = [f"{self.m}x{self.n}x{self.k}", *(f"{name}={value}" for name, value in named)]
            return self.variant.label("/".join(sizes))


def entry(
    kind: Variant,
    sizes: Sequence[int],
    leading: Sequence[int] = (0, 0, 0, 0),
    strides: Sequence[int] = (-1, -1, -1, -1),
    *,
    keep_strides: bool = False,
) -> Entry:
    """`sizes` are m, n, k and batch. As in AMD's programs, a distance that is too small is raised.

    With `keep_strides` only a negative stride is, so that batches can share or interleave a matrix.
    """
    m, n, k, batch = sizes
    template = kind.template
    a, a_lines = (m, k) if template.a.column_major else (k, m)
    b, b_lines = (k, n) if template.b.column_major else (n, k)
    c, c_lines = (m, n) if template.c.column_major else (n, m)
    if batch == 1 and leading[0] <= a and leading[1] <= b and leading[2] <= c >= leading[3]:
        return Entry(kind, m, n, k, 1, ())  # most calls, so it is worth the short cut
    storage = []
    for index, (length, lines) in enumerate(((a, a_lines), (b, b_lines), (c, c_lines), (c, c_lines))):
        # C and D are one buffer when in place, and C describes it.
        given = 2 if index == 3 and template.in_place else index
        ld, stride = leading[given], strides[given]
        if ld > length:
            storage.append((LEADING_DIMENSIONS[index], ld))
        packed = max(ld, length) * lines
        if batch > 1 and (stride > packed or (keep_strides and 0 <= stride < packed)):
            storage.append((STRIDES[index], stride))
    return Entry(kind, m, n, k, batch, tuple(storage))
