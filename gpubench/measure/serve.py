"""The worker process's main loop: it answers each request with a value or a failure."""

import os
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from gpubench.devices import driver
from gpubench.kernels.loader import ImportFailed
from gpubench.measure.requests import Open, Request, Survey
from gpubench.measure.rig import Rig
from gpubench.measure.worker_setup import IN_CHECKOUT_VARIABLE
from gpubench.model.case import Backend
from gpubench.model.errors import (
    CannotMeasure,
    CompileError,
    DeviceError,
    GpubenchError,
    Unsupported,
    is_out_of_memory,
)
from gpubench.model.machine import DeviceInfo
from gpubench.model.results import CaseFailed

_KEPT_CHARACTERS = 1000


def serve(connection: Connection, first: Open | Survey) -> None:
    try:
        if isinstance(first, Survey):
            connection.send(_survey(first.backends))
            return
        enter(first.setup.checkout)
        rig = Rig(first.setup, first.peer_uuid, first.share_inputs)
        rig.imports = first.imports
    except GpubenchError as error:
        connection.send(CannotMeasure(str(error)))
        return
    connection.send(rig.device.info)
    while True:
        request: Request[object] = connection.recv()
        try:
            connection.send(request.answer(rig))
        except Exception as error:
            failure = as_failure(error)
            _drop_locals(error)
            try:
                rig.release()
            except Exception:
                failure = CaseFailed(
                    "crashed", failure.reason, "out_of_memory" if is_out_of_memory(error) else "device"
                )
            connection.send(failure)


def _drop_locals(error: BaseException | None) -> None:
    """Its frames hold the failed case's tensors."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def enter(checkout: Path) -> None:
    os.chdir(checkout)
    os.environ[IN_CHECKOUT_VARIABLE] = "1"
    # PyTorch builds an extension in one folder per name, where two commits would share a binary.
    os.environ["TORCH_EXTENSIONS_DIR"] = str(checkout / ".torch_extensions")


def _survey(backends: Sequence[Backend]) -> list[DeviceInfo]:
    causes = []
    for backend in backends:
        try:
            return driver(backend).list_devices()
        except (CannotMeasure, DeviceError) as error:
            causes.append(f"\n  {backend}: {error}")
    raise CannotMeasure(f"found no device for the back ends {', '.join(backends)}" + "".join(causes))


def as_failure(error: Exception) -> CaseFailed:
    # A failed clean-up hides the failure that caused it, and a framework may wrap a kernel's refusal.
    while True:
        if isinstance(error, DeviceError) and isinstance(error.__context__, GpubenchError):
            error = error.__context__
        elif isinstance(error.__cause__, Unsupported):
            error = error.__cause__
        else:
            break
    text = str(error).replace(f"{Path.cwd()}{os.sep}", "")
    if len(text) > 2 * _KEPT_CHARACTERS:  # warnings may come before a compiler's error, or after it
        text = f"{text[:_KEPT_CHARACTERS]}\n...\n{text[-_KEPT_CHARACTERS:]}"
    if isinstance(error, ImportFailed):
        return CaseFailed(error.status, error.reason + _place(error.__cause__ or error), error.code)
    if isinstance(error, CaseFailed):
        return error
    if isinstance(error, Unsupported):
        return CaseFailed("unsupported", text, "unsupported")
    if isinstance(error, CompileError):
        return CaseFailed("build_failed", text, "compile_error")
    if is_out_of_memory(error):
        return CaseFailed("crashed", f"out of memory: {text}", "out_of_memory")
    if isinstance(error, DeviceError):
        return CaseFailed("crashed", f"{text}{_place(error)}", "device")
    return CaseFailed("crashed", f"{type(error).__name__}: {text}{_place(error)}", "exception")


def _place(error: BaseException) -> str:
    """The last line of the user's own code that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    for frame in reversed(frames):
        if Path(frame.filename).is_relative_to(Path.cwd()):
            return f" (at {Path(frame.filename).relative_to(Path.cwd())}:{frame.lineno})"
    return ""
