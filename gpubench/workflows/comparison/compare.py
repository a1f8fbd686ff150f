"""`compare`: two commits' stored rounds, judged by the gate's rule."""

from collections.abc import Sequence

from gpubench.analysis.comparison import notices
from gpubench.analysis.comparison.verdicts import Evidence, judge
from gpubench.model.case import DEFAULT_THRESHOLD, benchmark_of
from gpubench.model.errors import CannotMeasure, InputError
from gpubench.model.machine import Machine, machines_named
from gpubench.model.outcomes.comparison import Comparison
from gpubench.model.patterns import matching
from gpubench.model.results import Commit
from gpubench.workflows.commands import spread_failure
from gpubench.workflows.project import Project
from gpubench.workflows.work import Stored

_SHORTEST_HASH = 4  # as in git


def compare_commits(
    project: Project,
    base: str,
    head: str,
    machine: str | None = None,
    patterns: Sequence[str] = (),
    threshold: float | None = None,
) -> Comparison:
    old, new = _commit(project, base), _commit(project, head)
    found, *sides = _stored_on_one_machine(project, old, new, machine)
    names = [case for side in sides for case in side]
    before, after = ({one.case: one for one in spread_failure(list(side.values()), names)} for side in sides)
    chosen = matching(patterns, set(before | after))
    if not chosen:
        raise CannotMeasure(f"no stored case matches --bench {' or '.join(map(repr, patterns))}")
    # Imported results need no suite.
    of_suite = project.suite.thresholds if not threshold and project.config.suite_path.exists() else {}
    cases = judge(
        [
            Evidence(
                case,
                before.get(case),
                after.get(case),
                threshold or of_suite.get(benchmark_of(case)) or DEFAULT_THRESHOLD,
            )
            for case in chosen
        ]
    )
    remarks = tuple(notices.of_stored(cases, old, new))
    return Comparison(base=old, head=new, machine=found, cases=cases, notices=remarks)


def _commit(project: Project, revision: str) -> Commit:
    """Results outlive a rewritten branch, and travel without their repository, so a stored hash will do."""
    try:
        return project.repo.resolve(revision)
    except InputError:
        stored = (commit for one in project.store.machines() for commit in project.store.commits(one.name))
        found = {commit.hash: commit for commit in stored if commit.hash.startswith(revision.lower())}
        if len(revision) < _SHORTEST_HASH or len(found) != 1:
            raise
        return found.popitem()[1]


def _stored_on_one_machine(
    project: Project, base: Commit, head: Commit, name: str | None
) -> tuple[Machine, Stored, Stored]:
    store = project.store
    known = store.machines()
    named = machines_named(name, known)
    if known and not named:
        raise InputError(f"--machine is '{name}', and the results are from {_names(known)}")
    stored = [
        (one, store.measurements(one.name, base.hash), store.measurements(one.name, head.hash))
        for one in named
    ]
    for place, commit in enumerate((base, head), 1):
        if not any(entry[place] for entry in stored):
            raise CannotMeasure(
                f"{store.folder} has no results for {commit.short}{f' on {name}' if name else ''}; store "
                f"some with `gpubench run {commit.short}`, or measure both sides now with "
                f"`gpubench gate {base.short} {head.short}`"
            )
    both = [(one, before, after) for one, before, after in stored if before and after]
    if not both:
        raise CannotMeasure(
            f"{base.short} and {head.short} were measured on different machines, and such times cannot be "
            "compared; measure both on one with `gpubench run`"
        )
    if len(both) > 1:
        machines = _names([one for one, _, _ in both])
        raise InputError(f"both commits have results on {machines}; name one with --machine")
    return both[0]


def _names(machines: Sequence[Machine]) -> str:
    return ", ".join(machine.name for machine in machines)
