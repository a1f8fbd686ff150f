"""A case made ready: what the rig needs of a suite's kernel or a decorated function in order to time it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from gpubench.devices.memory import Arena
from gpubench.measure.schedule import Schedule
from gpubench.measure.timers import Timer
from gpubench.model.outputs import Outputs
from gpubench.model.problems import Problem
from gpubench.model.results import Notes


class Subject(ABC):
    """The methods stand in the order in which they are called, and any may raise CaseFailed.

    Its values follow from the round's seed, and what it holds is freed with the case's arena.
    """

    problem: Problem  # with its counts of flops and bytes
    set_bytes: int  # that one launch touches, which says how many sets make the cache cold
    synchronizes: bool = False  # it waits for the device, so only the host timer can time it
    once_per_set: bool = False  # a launch overwrites its inputs, so a batch may use each set only once
    most_sets: int | None = None  # that fit, where a set holds more than a launch touches
    spreads_by_bytes: int | None = None  # of the card's memory for each set, if further sets cost little
    proves: bool = True  # `verify` has something to check against
    outputs: Outputs | None = None  # what `verify` saw, where another commit's must be compared with it
    doubt = "is work sent to another stream, or skipped?"  # when its time beats the hardware

    @abstractmethod
    def verify(self, timer: Timer) -> None:
        """The thorough checks, on inputs of their own. Only a case's first round makes them."""

    @abstractmethod
    def load(self, rotation: int) -> None:
        """Makes this many sets of buffers, each with values of its own."""

    @abstractmethod
    def launch(self, index: int) -> None:
        """Queues the work on one set. Under the graph timer it is captured once, and then replayed."""

    def rehearse(self) -> None:
        """A launch that is recorded and never run."""
        self.launch(0)

    def before_sample(self, schedule: Schedule) -> None:  # noqa: B027
        """Untimed, and before any clearing of the cache. The batch takes set i % rotation as its launch i."""

    def after_sample(self, schedule: Schedule) -> None:  # noqa: B027
        """Untimed. What it reads or writes stays in the cache, unless the schedule evicts."""

    @abstractmethod
    def check(self, schedule: Schedule, sample: Callable[[], float], usual_s: float) -> None:
        """Refuses wrong outputs of the samples, and inputs that they changed. It may take more samples."""

    @abstractmethod
    def notes(self) -> Notes:
        """What the code turned out to be. Asked last."""

    def baseline(self) -> "Callable[[Arena], Subject] | None":
        """Makes another implementation ready, to be timed beside it."""
        return None
