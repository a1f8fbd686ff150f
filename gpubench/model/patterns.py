"""`--bench` on ids that are already known."""

import re
from collections.abc import Sequence, Set

from gpubench.model.errors import InputError


def matching(patterns: Sequence[str], cases: Set[str]) -> set[str]:
    """A pattern is a whole id, or else a regular expression. No pattern at all keeps every case."""
    kept = {case for case in cases if not patterns or case in patterns}
    for pattern in set(patterns) - kept:
        try:
            kept.update(filter(re.compile(pattern).search, cases))
        except re.error as error:
            raise bad_pattern(pattern, error) from None
    return kept


def bad_pattern(pattern: str, error: Exception) -> InputError:
    return InputError(
        f"--bench '{pattern}' is neither a case's id nor a regular expression ({error}); "
        "write .* for any text"
    )
