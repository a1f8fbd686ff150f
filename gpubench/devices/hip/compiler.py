"""hiprtc."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rocm.bindings import hiprtc

from gpubench.devices.hip.calls import CallFailed, call
from gpubench.devices.hip.cards import hip_version
from gpubench.model.errors import CompileError


class Hiprtc:
    @cached_property
    def version(self) -> str:
        # hiprtcVersion says 9.0 in every release.
        return f"hiprtc of {hip_version()}"

    def compile(self, source: str, name: str, architecture: str, include: Sequence[Path]) -> bytes:
        folders = [*include, Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "include")]
        flags = [f"--offload-arch={architecture}", "-std=c++17", *(f"-I{f}" for f in folders)]
        # hip-python keeps every `bytes` argument for ever, and a bytearray only for the call.
        text = bytearray(source.encode() + b"\0")
        program = call(hiprtc.hiprtcCreateProgram, text, name.encode(), 0, [], [])
        try:
            call(hiprtc.hiprtcCompileProgram, program, len(flags), [flag.encode() for flag in flags])
        except CallFailed as error:
            raise CompileError(_log(program) or str(error)) from error
        else:
            binary = bytearray(call(hiprtc.hiprtcGetCodeSize, program))
            call(hiprtc.hiprtcGetCode, program, binary)
            return bytes(binary)
        finally:
            call(hiprtc.hiprtcDestroyProgram, program.createRef())


def _log(program: Any) -> str:
    log = bytearray(call(hiprtc.hiprtcGetProgramLogSize, program) + 1)
    call(hiprtc.hiprtcGetProgramLog, program, log)
    return log.rstrip(b"\0").decode(errors="replace").strip()
