"""The differences between two traces in an engineer's words, ranked by how much each kind tends to matter."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import zip_longest
from operator import itemgetter

from gpubench.analysis.launches.disassembly import OTHER_CLASS, Listing, count_classes
from gpubench.analysis.launches.pairing import Pair, chooser, pair_operations, short_name
from gpubench.model.trace import Dimensions, Operation, Trace, differ
from gpubench.model.wording import counted, some


class Rank(IntEnum):
    REPLACED = auto()
    COUNT = auto()
    MATRIX_UNITS = auto()
    SPILLS = auto()
    WIDTH = auto()
    SHAPE = auto()
    SHARED = auto()
    ATTRIBUTE = auto()
    REGISTERS = auto()
    INSTRUCTIONS = auto()
    VALUE = auto()
    OTHER = auto()


Phrase = tuple[Rank, str]

_WORD = re.compile("[0-9a-f]{1,8}")
_MOST_PHRASES, _LONGEST_NAME = 4, 70
_NOTABLE_BYTES = 1 << 20  # less is copied or filled in under a microsecond
_NOTABLE_WIDTH = 1.25  # by this factor, the mean width of loads has to move


def describe(before: Trace, after: Trace) -> list[str]:
    pairs = pair_operations(before, after)
    sentences = [*_counts(pairs), *(one for pair in pairs for one in _of_pair(pair))]
    if not sentences and differ(before.operations, after.operations):
        return ["the same launches in another order"]
    return list(dict.fromkeys(text for _, text in sorted(sentences, key=itemgetter(0))))


def dimensions(sizes: Dimensions) -> str:
    return re.sub("(×1)+$", "", "×".join(map(str, sizes)))


def _counts(pairs: Sequence[Pair]) -> Iterator[Phrase]:
    for kind, noun in (("kernel", "kernel"), ("copy", "copy"), ("fill", "fill"), ("other", "other step")):
        old = [pair.before for pair in pairs if pair.before and pair.before.kind == kind]
        new = [pair.after for pair in pairs if pair.after and pair.after.kind == kind]
        if len(old) != len(new):
            came = _listed("new", kind, [pair.after for pair in pairs if not pair.before])
            went = _listed("dropped", kind, [pair.before for pair in pairs if not pair.after])
            verb, count = "launches" if kind == "kernel" else "makes", counted(len(new), noun)
            yield Rank.COUNT, f"{verb} {count.replace('ys', 'ies')}, was {len(old)}: {', '.join(came + went)}"


def _listed(change: str, kind: str, operations: Sequence[Operation | None]) -> list[str]:
    titles = list(dict.fromkeys(_title(one) for one in operations if one and one.kind == kind))
    return [f"{change} {some(titles)}"] if titles else []


def _of_pair(pair: Pair) -> Iterator[Phrase]:
    old, new = pair.before, pair.after
    if not (old and new) or old == new:
        return
    is_same_code = bool(new.code) and old.code == new.code
    if short_name(old) != short_name(new) and not is_same_code:
        vendor = chooser(old) == chooser(new) and chooser(new)
        start = f"{vendor} chose another kernel" if vendor else f"another {new.kind}"
        yield Rank.REPLACED, f"{start}: {_title(old, short_name(new))} → {_title(new, short_name(old))}"
        return
    phrases = [*_renamed(old.name, new.name, is_same_code), *_resources(old, new), *_values(old, new)]
    if old.code and new.code and not is_same_code:
        phrases += _instructions(*pair.listings) if pair.listings else [(Rank.OTHER, "other machine code")]
    if phrases := sorted(phrases, key=itemgetter(0))[:_MOST_PHRASES]:
        first = phrases[0][0]
        shown = [text for rank, text in phrases if rank < Rank.OTHER or rank == first]
        yield first, f"{_title(new)}: {', '.join(shown)}"


def _title(one: Operation, rival: str = "") -> str:
    if one.kind == "kernel":
        return _quoted(short_name(one), rival)
    size = f" of {one.size_bytes:,} bytes" if one.size_bytes else ""
    return {"copy": f"{one.name} copy", "fill": "fill"}.get(one.kind, one.name) + size


def _quoted(name: str, rival: str) -> str:
    """A vendor's names run to hundreds of letters. What is kept shows where this one leaves its rival."""
    shared = next((at for at, letter in enumerate(name) if not rival.startswith(letter, at)), len(name))
    if name[_LONGEST_NAME:] and (skipped := shared - _LONGEST_NAME // 2) > 0:
        name = f"…{name[skipped:]}"
    return f"`{name}`" if len(name) <= _LONGEST_NAME else f"`{name[: _LONGEST_NAME - 1]}…`"


def _renamed(old: str, new: str, is_same_code: bool) -> Iterator[Phrase]:
    if old != new:
        words = zip_longest(*(re.findall(r"[\w.-]+", name) for name in (old, new)), fillvalue="none")
        was, now = next(((was, now) for was, now in words if was != now), (old, new))
        rank, what = (Rank.WIDTH, "instance") if "<" in new and not is_same_code else (Rank.OTHER, "name")
        yield rank, f"another {what} ({_quoted(was, now)} → {_quoted(now, was)})"


def _resources(old: Operation, new: Operation) -> Iterator[Phrase]:
    if change := abs(new.size_bytes - old.size_bytes):
        yield Rank.COUNT if change >= _NOTABLE_BYTES else Rank.VALUE, f"was {old.size_bytes:,} bytes"
    if old.spill_bytes != new.spill_bytes:
        spills = f"spills {old.spill_bytes} → {new.spill_bytes} bytes"
        yield Rank.SPILLS, spills if old.spill_bytes else f"{new.spill_bytes} bytes of spills"
    for name, was_sizes, now_sizes in (("grid", old.grid, new.grid), ("block", old.block, new.block)):
        if was_sizes != now_sizes:
            yield Rank.SHAPE, f"{name} {dimensions(was_sizes)} → {dimensions(now_sizes)}"
    if old.shared_bytes != new.shared_bytes:
        unit, size = ("bytes", 1) if (old.shared_bytes | new.shared_bytes) % 1024 else ("KiB", 1024)
        yield Rank.SHARED, f"shared memory {old.shared_bytes // size:,} → {new.shared_bytes // size:,} {unit}"
    before, after = dict(old.attributes), dict(new.attributes)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield Rank.ATTRIBUTE, f"{name} {before.get(name, 'off')} → {after.get(name, 'off')}"
    if old.registers != new.registers:
        yield Rank.REGISTERS, f"registers {old.registers} → {new.registers}"
    if old.waits_for != new.waits_for:
        yield Rank.VALUE, "waits for other work than before"


def _values(old: Operation, new: Operation) -> Iterator[Phrase]:
    if old.code and new.code and old.constants != new.constants:
        yield Rank.VALUE, "other constants"
    if len(old.arguments) != len(new.arguments):
        if old.arguments and new.arguments:
            yield Rank.VALUE, f"arguments {len(old.arguments)} → {len(new.arguments)}"
        return
    for number, (was, now) in enumerate(zip(old.arguments, new.arguments, strict=True), 1):
        words = list(zip_longest(was.split(), now.split(), fillvalue="?"))
        for place, (first, second) in [one for one in enumerate(words) if one[1][0] != one[1][1]][:1]:
            name = f"argument {number}" + (f" at byte {4 * place}" if words[2:] else "")
            if first.startswith("@") and second.startswith("@"):
                yield Rank.ATTRIBUTE, f"alignment of {name} {first[1:]} → {second[1:]} bytes"
            elif len(words) == 2 and not {*words[1]} <= {"0", "^"}:  # half a double says nothing to a reader
                yield Rank.VALUE, f"another value of {name}"
            else:
                yield Rank.VALUE, f"{name} {_value(first, second)} → {_value(second, first)}"


def _value(word: str, other: str) -> str:
    if not _WORD.fullmatch(word):
        return "an address" if word.startswith("@") else "varying"
    whole, real = _readings(word)
    # A driver does not know an argument's type. Few counts have the bits of a float of everyday size.
    both = [_readings(one) for one in (word, other) if _WORD.fullmatch(one)]
    is_real = any(1e-9 < abs(real) < 1e9 and whole.bit_count() > 1 for whole, real in both)
    return f"{real:g}" if is_real and not 0 < abs(real) < 1e-30 else str(whole)


def _readings(word: str) -> tuple[int, float]:
    bits = struct.pack("I", int(word, 16))
    return struct.unpack("i", bits)[0], struct.unpack("f", bits)[0]


def _instructions(before: Listing, after: Listing) -> Iterator[Phrase]:
    old, new = count_classes(before), count_classes(after)
    changed = [name for name in old | new if old[name] != new[name]]
    changed.sort(key=lambda name: (name == OTHER_CLASS, -abs(new[name] - old[name])))
    for kind in ("global loads", "global stores"):
        names = sorted((name for name in changed if name.endswith(kind)), key=_width, reverse=True)
        was, now = _mean_width(old, kind), _mean_width(new, kind)
        # One width must have given way to another. Loads that only came or went move the mean too.
        is_trade = len({new[name] > old[name] for name in names}) == 2
        if is_trade and max(was / now, now / was) >= _NOTABLE_WIDTH:
            counts = ", ".join(f"{_width(name)}-bit {old[name]} → {new[name]}" for name in names)
            yield Rank.WIDTH, f"{'narrower' if now < was else 'wider'} {kind} ({counts})"
            changed = [name for name in changed if name not in names]
    for name in changed:
        is_notable = name in ("matrix instructions", "bulk copies", "atomics") and 0 in (old[name], new[name])
        yield Rank.MATRIX_UNITS if is_notable else Rank.INSTRUCTIONS, f"{name} {old[name]:,} → {new[name]:,}"
    if old == new:
        yield Rank.OTHER, "as many instructions of each class, with other operands or in another order"


def _mean_width(counts: Counter[str], kind: str) -> float:
    chosen = {name: count for name, count in counts.items() if name.endswith(kind)}
    return sum(_width(name) * count for name, count in chosen.items()) / max(sum(chosen.values()), 1)


def _width(name: str) -> int:
    return int(name.partition("-")[0])
