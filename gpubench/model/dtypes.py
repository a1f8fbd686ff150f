"""Element types, by the names used in suites and case ids."""

from dataclasses import dataclass
from typing import Literal

from gpubench.model.errors import InputError, suggest


@dataclass(frozen=True)
class DataType:
    name: str
    bits: int
    kind: Literal["float", "complex", "int", "uint"]
    precision: int  # significant bits, the implicit one included
    numpy_name: str  # in numpy or ml_dtypes; both spend a whole byte on a sub-byte type

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def roundoff(self) -> float:
        """The largest relative error of rounding to nearest."""
        return 0.0 if self.is_integer else 2.0**-self.precision

    def size_bytes(self, count: int) -> int:
        """The room that `count` packed elements take."""
        return -(-count * self.bits // 8)


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DataType("f64", 64, "float", 53, "float64"),
        DataType("f32", 32, "float", 24, "float32"),
        DataType("tf32", 32, "float", 11, "float32"),  # stored as f32, multiplied with fewer bits
        DataType("f16", 16, "float", 11, "float16"),
        DataType("bf16", 16, "float", 8, "bfloat16"),
        DataType("fp8", 8, "float", 4, "float8_e4m3fn"),
        DataType("bf8", 8, "float", 3, "float8_e5m2"),
        DataType("fp8_fnuz", 8, "float", 4, "float8_e4m3fnuz"),
        DataType("bf8_fnuz", 8, "float", 3, "float8_e5m2fnuz"),
        DataType("fp6", 6, "float", 4, "float6_e2m3fn"),
        DataType("bf6", 6, "float", 3, "float6_e3m2fn"),
        DataType("fp4", 4, "float", 2, "float4_e2m1fn"),
        DataType("c64", 64, "complex", 24, "complex64"),
        DataType("c128", 128, "complex", 53, "complex128"),
        DataType("i64", 64, "int", 63, "int64"),
        DataType("i32", 32, "int", 31, "int32"),
        DataType("i8", 8, "int", 7, "int8"),
        DataType("i4", 4, "int", 3, "int4"),  # two's complement, the earlier element in the low half
        DataType("u32", 32, "uint", 32, "uint32"),
        DataType("u16", 16, "uint", 16, "uint16"),
        DataType("u8", 8, "uint", 8, "uint8"),
    )
}


def data_type(name: str) -> DataType:
    if name not in DTYPES:
        raise InputError(f"unknown dtype '{name}'; {suggest(name, DTYPES)}")
    return DTYPES[name]
