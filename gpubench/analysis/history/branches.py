"""The order of a history's commits."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gpubench.model.results import Commit

BY_DATE = "by date"
ELSEWHERE = "other commits"


@dataclass(frozen=True)
class Branch:
    """Measured commits, oldest first. A commit's *position* is its index here."""

    name: str
    commits: list[Commit]
    depths: list[int]  # places among all the branch's commits, measured or not
    tags: dict[str, int] = field(default_factory=dict)  # depths, in order
    unmeasured_at_head: int = 0

    @property
    def is_one_line(self) -> bool:
        """Whether neighbours descend from each other, as far as we can tell. Only then are there steps."""
        return self.name != ELSEWHERE

    @property
    def is_from_git(self) -> bool:
        return self.name not in (BY_DATE, ELSEWHERE)  # no branch's name has a space

    def unmeasured_between(self, good: int, bad: int) -> int | None:
        """None where only the measured commits are known."""
        return self.depths[bad] - self.depths[good] - 1 if self.is_from_git else None

    def position_of_tag(self, tag: str) -> int:
        """The last measured commit that the tag holds, or -1."""
        return bisect_right(self.depths, self.tags[tag]) - 1


def order_by_parents(
    measured: Sequence[Commit],
    lines: Mapping[str, Sequence[Commit]],
    tags: Mapping[str, str],
    say: Callable[[str], None],
) -> list[Branch]:
    """A branch for each line of first parents that was measured, then one for the commits on none."""
    hashes = {commit.hash for commit in measured}
    branches = [_along(name, line, hashes, tags) for name, line in lines.items()]
    for branch in branches:
        if not branch.commits:
            say(f"The branch {branch.name} has no results.")
    placed = {commit.hash for branch in branches for commit in branch.commits}
    if strays := sorted((commit for commit in measured if commit.hash not in placed), key=_date):
        named = ", ".join(commit.short for commit in strays[-5:]) + (" and more" if len(strays) > 5 else "")
        say(
            f"Measured commits that are not first parents of {' or '.join(lines)}: {len(strays)} ({named}). "
            f"They are from another branch, or one that was rewritten. The site shows them as '{ELSEWHERE}', "
            'and no steps are sought among them; list their branch under "branches" in asv.conf.json.'
        )
        branches.append(Branch(ELSEWHERE, strays, list(range(len(strays)))))
    return [branch for branch in branches if branch.commits]


def order_by_date(
    measured: Sequence[Commit], known: Sequence[Commit], tags: Mapping[str, str], say: Callable[[str], None]
) -> Branch:
    """`known` is as much of the order as the repository has. It settles ties, and gives the subjects."""
    ranks = {commit.hash: rank for rank, commit in enumerate(known)}
    ordered = sorted(measured, key=lambda commit: (commit.date, ranks.get(commit.hash, -1), commit.hash))
    dates = Counter(commit.date for commit in ordered if commit.hash not in ranks)
    if tied := sum(count for count in dates.values() if count > 1):
        say(f"{tied} commits share their date with another, so their order among themselves is not known.")
    line = [known[ranks[commit.hash]] if commit.hash in ranks else commit for commit in ordered]
    return _along(BY_DATE, line, {commit.hash for commit in line}, tags)


def _along(name: str, line: Sequence[Commit], measured: set[str], tags: Mapping[str, str]) -> Branch:
    depth_of = {commit.hash: depth for depth, commit in enumerate(line)}
    depths = [depth for depth, commit in enumerate(line) if commit.hash in measured]
    tagged = [(tag, depth_of[commit]) for tag, commit in tags.items() if commit in depth_of]
    return Branch(
        name,
        [line[depth] for depth in depths],
        depths,
        dict(sorted(tagged, key=lambda item: item[1])),
        len(line) - 1 - depths[-1] if depths else 0,
    )


def _date(commit: Commit) -> float:
    return commit.date
