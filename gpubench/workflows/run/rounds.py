"""Measures one checkout: on each card, all its cases in one fresh process, once per round."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case
from gpubench.model.command import Command
from gpubench.model.machine import DeviceInfo
from gpubench.model.progress import Progress
from gpubench.model.results import Measurement
from gpubench.workflows import cards
from gpubench.workflows.commands import run_command
from gpubench.workflows.project import BuiltCheckout, Project
from gpubench.workflows.run.backlog import Task
from gpubench.workflows.run.homes import Assignment
from gpubench.workflows.work import BLAME_DELAY_S, build_failure, name_of


@dataclass(frozen=True)
class Finished:
    """A round of a task, or its failure."""

    task: Task
    measurements: Sequence[Measurement]

    @property
    def rounds_settled(self) -> int:
        """A failure also settles the rounds that would have followed."""
        return 1 if any(measurement.rounds for measurement in self.measurements) else self.task.rounds


def measure_rounds(
    project: Project, checkout: BuiltCheckout, tasks: Sequence[Task], card_of: Assignment, progress: Progress
) -> Iterator[Finished]:
    if checkout.build_error:
        time.sleep(BLAME_DELAY_S)
    shares: dict[str, tuple[DeviceInfo, list[Task]]] = {}
    for task in tasks:
        if failure := build_failure(task.work, checkout.build_error):
            yield Finished(task, [failure])
        else:
            device = card_of[name_of(task.work)]
            shares.setdefault(device.uuid, (device, []))[1].append(task)
    yield from cards.in_parallel(
        [
            _rounds(share, device, project.setup(checkout, device), progress)
            for device, share in shares.values()
        ]
    )


def _rounds(
    tasks: Sequence[Task], device: DeviceInfo, setup: Setup, progress: Progress
) -> Generator[Finished, None, None]:
    """Round by round and not case by case, so that a disturbance spoils one round of each case at most."""
    while tasks:
        left = []
        for finished in _round(tasks, device, setup, progress):
            if any(measurement.status == "crashed" for measurement in finished.measurements):
                time.sleep(BLAME_DELAY_S)
            yield finished
            if rounds := finished.task.rounds - finished.rounds_settled:
                left.append(Task(finished.task.work, rounds, verify=False, replaces=()))
        tasks = left


def _round(tasks: Sequence[Task], device: DeviceInfo, setup: Setup, progress: Progress) -> Iterator[Finished]:
    if cases := [(task, task.work) for task in tasks if isinstance(task.work, Case)]:
        with Worker(setup) as worker:
            # Only a first round verifies, and the later ones find the compile cache full.
            worker.compile_ahead([case for task, case in cases if task.verify])
            for task, case in cases:
                with cards.bus(case.problem, progress):
                    measurement = worker.measure(case, verify=task.verify)
                yield Finished(task, [measurement])
    # After the worker has gone, so that a program has the card to itself.
    for task in tasks:
        if isinstance(task.work, Command):
            # It runs whole whatever --bench says, so all of it is kept: a later run takes it as finished.
            whole = replace(task.work, patterns=())
            with cards.bus(None, progress):
                measurements = run_command(whole, setup.checkout, device, roots=setup.roots)
            yield Finished(task, measurements)
