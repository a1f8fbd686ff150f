"""A suite's kernel made ready: its plan, on buffers that the harness owns."""

import hashlib
from collections.abc import Callable

from gpubench.devices.arrays import numpy_type
from gpubench.devices.memory import Arena, aligned, download
from gpubench.devices.protocol import Device
from gpubench.kernels.loader import Loader
from gpubench.kernels.operand import Operands
from gpubench.measure.buffers import Buffers
from gpubench.measure.calls.summary import folded
from gpubench.measure.exercises import exercise_for
from gpubench.measure.exercises.custom import CustomExercise
from gpubench.measure.exercises.exercise import Exercise
from gpubench.measure.schedule import Schedule
from gpubench.measure.subject import Subject
from gpubench.measure.timers import Timer
from gpubench.measure.verification.audit import Audit
from gpubench.measure.verification.verify import Verifier
from gpubench.model.case import Case, Reference
from gpubench.model.outputs import Output, Outputs
from gpubench.model.results import Notes


class Stock:
    """A problem's references. With `keep`, they serve every kernel until another problem comes."""

    def __init__(self, device: Device, *, keep: bool) -> None:
        self._device, self._keep = device, keep
        self._key: object = None
        self._arena = Arena(device)

    def verifier(self, exercise: Exercise, reference: Reference, arena: Arena) -> Verifier:
        # A custom operation's inputs are its kernel's own.
        if not self._keep or isinstance(exercise, CustomExercise):
            return arena.enter_context(Verifier(self._device, exercise, reference, keep=False))
        if (key := (exercise.problem, reference, exercise.seed)) != self._key:
            self._arena.close()
            self._key = None
            verifier = Verifier(self._device, exercise, reference, keep=True)
            self._verifier, self._key = self._arena.enter_context(verifier), key
        return self._verifier


class KernelSubject(Subject):
    def __init__(self, case: Case, arena: Arena, loader: Loader, stock: Stock, seed: int) -> None:
        self._arena, self._method = arena, case.method
        self._plan, self._notes = loader.plan(case, arena)
        self._exercise = exercise_for(case.problem, self._plan, seed)
        self._verifier = stock.verifier(self._exercise, case.method.reference, arena)
        self._is_thorough = False
        self._is_vendors = case.kernel.is_built_in  # no commit can give it a race, which is dear to look for
        self._audit: Audit | None = None
        self.problem, self.synchronizes = self._exercise.problem, self._plan.synchronizes
        self.set_bytes = sum(aligned(self._exercise.touched_bytes(array)) for array in self._exercise.arrays)
        if all(array.kind == "device" for array in self._exercise.arrays):
            self.spreads_by_bytes = sum(aligned(array.size_bytes) for array in self._exercise.arrays)

    def verify(self, timer: Timer) -> None:
        self._is_thorough = not self._is_vendors
        self._verifier.verify(self._launch, self._plan.splits, timer)
        if self._plan.operation:
            self.outputs = self._summary()

    def load(self, rotation: int) -> None:
        buffers, fill = Buffers(self._arena, self._exercise, rotation), self._method.inputs
        buffers.poison()
        inputs = self._exercise.inputs(fill)
        buffers.fill(inputs, home=0 if fill == "uniform" else None)
        self._sets = buffers.sets
        if self._exercise.checks and self._method.reference != "off":
            loaded = inputs if fill == "uniform" else None
            self._audit = Audit(
                self._arena,
                self._verifier,
                self._launch,
                buffers,
                self._plan.splits,
                loaded,
                self._is_thorough,
            )

    def launch(self, index: int) -> None:
        self._launch(self._sets[index])

    def before_sample(self, schedule: Schedule) -> None:
        if self._audit:
            self._audit.before_sample(schedule)

    def after_sample(self, schedule: Schedule) -> None:
        if self._audit:
            self._audit.after_sample(schedule)

    def check(self, schedule: Schedule, sample: Callable[[], float], usual_s: float) -> None:
        if self._audit:
            self._audit.check(schedule, sample, usual_s)

    def notes(self) -> Notes:
        return self._notes

    def _summary(self) -> Outputs:
        exercise, device = self._exercise, self._arena.device
        inputs, digest, outputs = exercise.inputs("uniform"), hashlib.sha256(), []
        for block in inputs.values():
            digest.update(block.tobytes())
        with Arena(device) as arena:
            buffers = Buffers(arena, exercise, 1)
            buffers.fill(inputs)
            self._launch(buffers.sets[0])
            device.wait_all()
            for array in exercise.outputs:
                values = download(device, buffers.address(array), array.size_bytes).view(
                    numpy_type(array.dtype)
                )
                outputs.append(Output(array.name, array.shape, folded(values.reshape(array.shape)), 0, 0))
        errors = [exercise.tolerance(exercise.checks[0], one.name, self._plan.splits) for one in outputs]
        rtol, atol = max(error.rtol for error in errors), max(error.atol for error in errors)
        return Outputs(digest.hexdigest(), tuple(outputs), 2 * rtol, 2 * atol, has_reference=True)

    def _launch(self, operands: Operands) -> None:
        if self._plan.reset:
            self._plan.reset(operands)
        self._plan.launch(operands)
