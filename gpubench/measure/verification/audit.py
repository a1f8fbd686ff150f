"""Checks, in every round, that the launches which were timed did the work.

One set's outputs are compared with the reference. The others have values of their own, and no reference:
the batch runs again with each set's values moved on to the next, where they must give the same outputs.
"""

from collections.abc import Callable
from functools import cached_property, partial

from gpubench.devices.memory import Arena, aligned, download
from gpubench.devices.protocol import Gpu
from gpubench.kernels.contract import Launch
from gpubench.measure.buffers import Buffers, can_vary
from gpubench.measure.exercises.custom import CustomExercise
from gpubench.measure.exercises.exercise import Array, Blocks, Check
from gpubench.measure.exercises.values import poison_byte
from gpubench.measure.schedule import Schedule
from gpubench.measure.verification.recall import refuse_recall
from gpubench.measure.verification.verify import Verifier
from gpubench.model.results import CaseFailed

_WATCHED_LAUNCHES, _LONGEST_WATCH_S = 64, 0.5
_SECOND_OPINIONS = 4
_REPLAYS = "the kernel replays a remembered answer, since new inputs do not change its output"


class Audit:
    def __init__(
        self,
        arena: Arena,
        verifier: Verifier,
        launch: Launch,
        buffers: Buffers,
        splits: int,
        loaded: Blocks | None,
        is_thorough: bool,
    ) -> None:
        """`loaded` is the uniform inputs, if the buffers hold them."""
        self._arena, self._device, self._verifier = arena, arena.device, verifier
        self._exercise = verifier.exercise
        self._launch, self._buffers, self._splits = launch, buffers, splits
        self._inputs = loaded or self._exercise.inputs("uniform")
        self._is_in_place = bool(buffers.filled_outputs(self._inputs))
        # Otherwise the samples leave outputs that no reference describes, and the batch is run once more.
        self._samples_count = loaded is not None and not self._is_in_place
        self._is_thorough = is_thorough
        self._kept_sets = 0
        self._draws = 0

    def before_sample(self, schedule: Schedule) -> None:
        if self._watches_each(schedule):
            self._buffers.poison()

    def after_sample(self, schedule: Schedule) -> None:
        if not self._watches_each(schedule):
            return
        if self._kept_sets < (used := min(schedule.launches, schedule.rotation)):
            self._keep(used)
        else:
            self._compare(used)

    def check(self, schedule: Schedule, sample: Callable[[], float], usual_s: float) -> None:
        used, is_hidden = min(schedule.launches, schedule.rotation), schedule.launches > schedule.rotation

        def run() -> object:
            return self._launch_each(used) if self._is_in_place and is_hidden else sample()

        self._device.wait_all()
        self._verifier.refuse_changed_inputs(self._buffers)
        if not self._samples_count:
            self._refill(self._inputs)
            run()
        if fault := self._verifier.fault(self._buffers, self._reference, self._splits):
            raise self._explain(fault)
        if self._twins:
            self._keep(used)
            # Of several launches on one set, only the last leaves its output.
            self._watch(used, _WATCHED_LAUNCHES if self._is_thorough else 4 * schedule.launches * is_hidden)
            self._refill(self._inputs, home=min(1, used - 1))
            run()
            self._compare(used, moved=used > 1)
        kinds = {array.kind for array in self._exercise.arrays}
        # Managed memory moves when it is filled, which takes longer than any kernel.
        if self._can_vary and "managed" not in kinds:
            # In a batch that uses a set again and again, its values are new to one launch alone.
            once, usual_s = (partial(self._launch_each, used), 0) if is_hidden else (sample, usual_s)
            refuse_recall(lambda fresh: self._timed(once, fresh=fresh), usual_s)
        elif isinstance(self._exercise, CustomExercise) and (fault := self._fault_of_old_answer()):
            raise CaseFailed("wrong", f"{_REPLAYS}: {fault}", "remembered_answer")

    def _watches_each(self, schedule: Schedule) -> bool:
        """Where the cache is overwritten anyway, since a check disturbs it. On the CPU that is only dear."""
        is_undisturbed = (self._is_thorough and not isinstance(self._device, Gpu)) or (
            schedule.evict and all(array.kind == "device" for array in self._exercise.arrays)
        )
        return is_undisturbed and self._samples_count and bool(self._twins)

    def _watch(self, used: int, launches: int) -> None:
        """Launches that no later one overwrites."""
        launches, end_s = min(launches, _WATCHED_LAUNCHES), self._device.clock_s() + _LONGEST_WATCH_S
        for done in range(0, launches, used):
            self._refill(self._inputs) if self._is_in_place else self._buffers.poison()
            self._launch_each(count := min(used, launches - done))
            self._compare(count)
            if self._device.clock_s() > end_s:
                break

    def _timed(self, sample: Callable[[], float], *, fresh: bool) -> float:
        self._draws += fresh
        # With old values the answer stays in place, as it does between samples, where a kernel may find it.
        self._refill(self._inputs, home=1 + self._draws * len(self._buffers.sets), poison=fresh)
        sample_s = sample()
        # Outputs may stay the same by right, as when all of them saturate.
        if self._is_as_kept() and (fault := self._fault_of_old_answer()):
            raise CaseFailed("wrong", f"{_REPLAYS}: {fault}", "remembered_answer")
        return sample_s

    def _refill(self, inputs: Blocks, home: int = 0, *, poison: bool = True) -> None:
        self._samples_count = False
        if poison:
            self._buffers.poison()
        self._buffers.fill(inputs, home=home)

    def _launch_each(self, count: int) -> float:
        self._device.wait_all()
        started_s = self._device.clock_s()
        for operands in self._buffers.sets[:count]:
            self._launch(operands)
        self._device.wait_all()
        return self._device.clock_s() - started_s

    def _keep(self, count: int) -> None:
        for array, twin in self._twins.items():
            self._device.copy(twin, self._buffers.address(array), _span_bytes(array, count))
        self._device.wait()
        self._kept_sets = count

    def _differs(self, array: Array, count: int, first: int = 0) -> bool:
        ours = self._buffers.address(array, first)
        return self._verifier.differ(array, ours, self._twins[array], _span_bytes(array, count))

    def _compare(self, count: int, *, moved: bool = False) -> None:
        """With the kept outputs. Atomic sums may round otherwise each time."""
        count -= moved
        for array, twin in self._twins.items():
            if self._differs(array, count, moved):
                tolerance = self._exercise.tolerance(self._reference.name, array.name, self._splits)
                ours = self._buffers.address(array, moved)
                if self._verifier.differ(array, ours, twin, _span_bytes(array, count), tolerance):
                    self._verifier.refuse_changed_inputs(self._buffers)
                    raise self._explain(f"two launches on the same values give different {array.name}")

    def _explain(self, fault: str) -> CaseFailed:
        faults = []
        for _ in range(_SECOND_OPINIONS):
            self._refill(self._inputs)
            self._launch_each(1)
            faults.append(self._verifier.fault(self._buffers, self._reference, self._splits))
        self._keep(1)
        if self._can_vary and (stale := self._fault_of_old_answer()):
            return CaseFailed("wrong", f"{_REPLAYS}: {stale}", "remembered_answer")
        if all(faults):
            cause = "the kernel is not right in its later launches, as when it does less work after its first"
            return CaseFailed("wrong", f"{cause}: {faults[0]}", "wrong_later")
        cause = "the kernel is wrong in some launches and right in others, as in a race"
        return CaseFailed("wrong", f"{cause}: {fault}", "wrong_at_times")

    def _is_as_kept(self) -> bool:
        return bool(self._twins) and not any(self._differs(array, 1) for array in self._twins)

    def _fault_of_old_answer(self) -> str | None:
        """If new values in the first set bring back the kept answer, and it is wrong for them."""
        other = self._exercise.with_other_inputs()
        self._refill(other.inputs("uniform"))
        self._launch_each(1)
        output = self._exercise.outputs[0]
        start = download(self._device, self._buffers.address(output), min(output.size_bytes, 64))
        if not ((start != poison_byte(output.dtype)).any() and self._is_as_kept()):
            return None
        check = other.check(other.checks[0], self._arena, on_device=self._verifier.on_device)
        return self._verifier.fault(self._buffers, check, self._splits)

    @cached_property
    def _can_vary(self) -> bool:
        return any(map(can_vary, self._exercise.arrays))

    @cached_property
    def _reference(self) -> Check:
        return self._verifier.check(self._exercise.checks[0], self._arena)

    @cached_property
    def _twins(self) -> dict[Array, int]:
        """Room for a copy of every output, if the device has it to spare."""
        sizes = {array: _span_bytes(array, len(self._buffers.sets)) for array in self._exercise.outputs}
        # The reference is of one set, in f64.
        reference_bytes = 14 * sum(array.size_bytes for array in sizes)
        if 2 * sum(sizes.values()) + reference_bytes > self._device.free_bytes():
            return {}
        return {array: self._arena.allocate(size_bytes) for array, size_bytes in sizes.items()}


def _span_bytes(array: Array, sets: int) -> int:
    return aligned(array.size_bytes) * (sets - 1) + array.size_bytes
