"""Words that messages and reports share."""

from collections.abc import Sequence

_REASON_LINES = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Subjects and logs are other people's text, and must not steer a terminal or break a document."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def abridged(reason: str, whole_in: str) -> list[str]:
    """Its first and last lines, and between them where to find the rest."""
    lines = reason.splitlines()
    if (cut := len(lines) - _REASON_LINES) > 1:
        half = _REASON_LINES // 2
        lines[half:-half] = [f"({cut} more lines; {whole_in} has them)"]
    return lines
