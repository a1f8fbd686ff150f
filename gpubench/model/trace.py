"""The device work of one call. Equal traces say that the work is the same, never that its time is."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec

Dimensions = tuple[int, int, int]
PARTIAL = "-partial"  # ends the digest of a trace with gaps, so that a note alone tells


class Operation(msgspec.Struct, frozen=True):
    """A kernel's launch, a copy or a fill. Nothing in it may differ between two processes of one commit."""

    name: str  # a kernel's symbol, or such as "device to host"
    kind: Literal["kernel", "copy", "fill", "other"] = "kernel"
    code: str = ""  # a hash of the machine code
    constants: str = ""  # a hash of the constants that it was compiled with
    grid: Dimensions = (1, 1, 1)
    block: Dimensions = (1, 1, 1)
    registers: int = 0
    spill_bytes: int = 0  # local memory per thread
    shared_bytes: int = 0  # static and dynamic
    attributes: tuple[tuple[str, str], ...] = ()  # of the launch, where not the default, such as its cluster
    arguments: tuple[str, ...] = ()  # words in hex; "@16 ^" is an address and its alignment, and "?" varies
    size_bytes: int = 0  # of a copy or a fill
    waits_for: tuple[int, ...] = (1,)  # how many places before it those operations stand


class Binary(msgspec.Struct, frozen=True):
    """What a disassembler needs to show one kernel."""

    target: str  # such as sm_90 or gfx942
    symbol: str
    deflated: bytes  # NVIDIA's bare instructions, or AMD's code object


@dataclass(frozen=True)
class Trace:
    operations: tuple[Operation, ...]
    gaps: tuple[str, ...] = ()  # what could not be had, and why
    # By `Operation.code`, as far as they were kept.
    binaries: Mapping[str, Binary] = field(default_factory=dict, compare=False, repr=False)

    @property
    def encoded(self) -> bytes:
        return msgspec.json.encode((self.operations, self.gaps))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.encoded).hexdigest()[:16] + PARTIAL * bool(self.gaps)

    @property
    def is_complete(self) -> bool:
        return not self.gaps


def without_brackets(name: str) -> str:
    """A demangled name, less whatever stands in round or angle brackets."""
    shorter = re.sub(r"<[^<>()]*>|\([^<>()]*\)", "", name)
    return name.strip() if shorter == name else without_brackets(shorter)


def differ(before: Sequence[Operation], after: Sequence[Operation]) -> bool:
    """In anything that is known of both."""

    def known(one: Operation, other: Operation) -> Operation:
        return one if one.code and other.code else msgspec.structs.replace(one, code="", constants="")

    pairs = zip(before, after, strict=True)
    return len(before) != len(after) or any(known(old, new) != known(new, old) for old, new in pairs)


def same_launches(before: Sequence[Trace | None], after: Sequence[Trace | None]) -> bool | None:
    """Given the trace of each round of two sides. None says that it cannot be told."""
    old, new = (
        {trace.operations for trace in side if trace and trace.operations} for side in (before, after)
    )
    for ours, theirs in ((old - new, new), (new - old, old)):
        if theirs and any(all(differ(one, other) for other in theirs) for one in ours):
            return False
    is_known = all(trace and trace.is_complete for trace in (*before, *after))
    return True if is_known and len(old) == 1 and old == new else None
