"""What can go wrong. Every message names the place, the value and the way out."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class GpubenchError(Exception):
    """A failure that the user can act on, shown without a traceback."""


class InputError(GpubenchError, ValueError):
    """Bad usage or a bad file."""


class CannotMeasure(GpubenchError):
    """No device, nothing selected, or nowhere to put the results."""


class DeviceError(GpubenchError):
    """A driver or vendor library call failed."""


class CompileError(GpubenchError):
    """Kernel source did not compile. The message holds the compiler's log."""


class Unsupported(GpubenchError):
    """Raised by a kernel, or a device, that cannot run the problem it was given."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The way out of a misspelling: the nearest choice, or all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    # A swap of letters is a likelier slip than the closest edit.
    swapped = [choice for choice in by_lower if sorted(choice) == sorted(word.lower())]
    if near := swapped or get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean '{by_lower[near[0]]}'?"
    return "use one of " + ", ".join(by_lower.values())


def is_out_of_memory(error: Exception) -> bool:
    """Drivers and frameworks spell it in several ways."""
    return isinstance(error, MemoryError) or bool(re.search("out.?of.?memory", str(error), re.IGNORECASE))
