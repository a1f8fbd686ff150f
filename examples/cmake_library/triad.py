"""Calls the shared library that the suite's `build` made in this commit's checkout."""

import ctypes


def kernel(context):
    triad = ctypes.CDLL(context.checkout / "build" / "libtriad.so").triad
    triad.argtypes = [*[ctypes.c_void_p] * 3, ctypes.c_float, ctypes.c_longlong, ctypes.c_void_p]
    problem = context.problem
    return lambda o: triad(
        o.out.address, o.x.address, o.y.address, problem.scalar, problem.count, context.stream
    )
