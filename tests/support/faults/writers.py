"""Several writers on one results folder at once, stock `asv run` among them."""

from tests.support.faults.kills import expect_asv_files, read_all
from tests.support.projects import ScratchProject
from tests.support.runs import MACHINE, copy_suite, start, witnessed, witnessed_kernel

CASES = 2


def write_at_once(folder, writers):
    """Every third is asv. Neighbours share a commit, so they meet in one file. Returns the rounds stored."""
    project = ScratchProject(folder / "project", copy_suite(CASES))
    project.commit()
    times_s = [10e-6 * (1 + number) for number in range((writers + 1) // 2)]
    seconds = {project.commit(files=witnessed_kernel(time_s)): time_s for time_s in times_s}
    processes = []
    for number in range(writers):
        commit = list(seconds)[number // 2]
        # Locks of their own, as on different hosts: one card's lock would make them take turns.
        variables = {"WITNESS": folder / "witness", "GPUBENCH_LOCK_DIR": folder / f"locks-{number}"}
        if number % 3:
            processes.append(start(project, "run", commit, "--rounds=2", **variables))
        else:
            appending = ("--append-samples", "--attribute=rounds=2")
            processes.append(start(project, "run", f"{commit}^!", *appending, module="asv", **variables))
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * writers, outputs

    stored = [
        (seconds[commit], one.problem.size_bytes, round(taken.time_s / seconds[commit], 6))
        for commit, measurements in read_all(project.root / "results", MACHINE, seconds).items()
        for one in measurements.values()
        for taken in one.rounds
    ]
    measured = [(time_s, size, 1.0) for time_s, size, _ in witnessed(folder / "witness")]
    assert sorted(stored) == sorted(measured), "a round is missing, doubled or under another commit"
    expect_asv_files(project.root / "results", len(seconds), CASES)
    return len(stored)
