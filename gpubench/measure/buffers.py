"""A workload's arrays on a device, in as many sets as the rotation needs."""

from functools import cached_property

from gpubench.devices.arrays import host_bytes, pack
from gpubench.devices.memory import Arena, aligned, repeat, upload
from gpubench.kernels.operand import Operand, Operands
from gpubench.measure.workloads.workload import Array, Blocks, Workload


class Buffers:
    """One allocation per array, holding its sets one after another. Every set gets the same values."""

    def __init__(self, arena: Arena, workload: Workload, rotation: int) -> None:
        self._device = arena.device
        self._workload = workload
        self._rotation = rotation
        self._addresses = {
            array.name: arena.allocate(aligned(array.size_bytes) * rotation, array.kind)
            for array in workload.arrays
        }

    @cached_property
    def sets(self) -> list[Operands]:
        return [self._set(index) for index in range(self._rotation)]

    def address(self, array: Array) -> int:
        return self._addresses[array.name]

    def fill(self, blocks: Blocks) -> None:
        named = self._by_array(blocks)
        for array in self._workload.arrays:
            if array.name in named:
                packed = pack(named[array.name][: array.span + 1], array.dtype)[: array.size_bytes]
                address, set_bytes = self.address(array), aligned(array.size_bytes)
                upload(self._device, address, packed)
                repeat(self._device, address, packed.size, array.size_bytes)
                repeat(self._device, address, set_bytes, set_bytes * self._rotation)
        self._device.wait()

    def filled_outputs(self, blocks: Blocks) -> list[Array]:
        """The outputs that are inputs too."""
        named = self._by_array(blocks)
        return [array for array in self._workload.arrays if array.is_output and array.name in named]

    def set_bytes(self, array: Array, value: int) -> None:
        size_bytes = aligned(array.size_bytes) * self._rotation
        if array.kind == "pageable":
            self._device.wait()
            host_bytes(self.address(array), size_bytes).fill(value)
        else:
            self._device.memset(self.address(array), value, 8, size_bytes)

    def _by_array(self, blocks: Blocks) -> Blocks:
        return {self._workload.aliases.get(name, name): block for name, block in blocks.items()}

    def _set(self, index: int) -> Operands:
        on_host = self._device.info.backend == "cpu"
        operands = {
            array.name: Operand(
                self.address(array) + index * aligned(array.size_bytes),
                *(array.size_bytes, array.dtype, array.shape, array.strides, on_host),
            )
            for array in self._workload.arrays
        }
        return Operands(
            **operands, **{name: operands[target] for name, target in self._workload.aliases.items()}
        )
