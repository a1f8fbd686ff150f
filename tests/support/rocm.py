"""AMD's real compilers, which need no GPU, and what their output holds."""

import ctypes
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpubench.model.errors import CompileError

# hiprtc links these in from ROCm's device library, which clang on its own lacks.
_WORK_ITEMS = "".join(
    f'extern "C" __attribute__((device, always_inline, const)) size_t __ockl_get_{name}(unsigned d) '
    f"{{ return d == 0 ? {value('x')} : d == 1 ? {value('y')} : {value('z')}; }}\n"
    for name, value in {
        "local_id": "__builtin_amdgcn_workitem_id_{}()".format,
        "group_id": "__builtin_amdgcn_workgroup_id_{}()".format,
        "local_size": "__builtin_amdgcn_workgroup_size_{}()".format,
        "num_groups": "__builtin_amdgcn_grid_size_{0}() / __builtin_amdgcn_workgroup_size_{0}()".format,
    }.items()
)


def find_rocm():
    """The folder that .ci/rocm makes, or an installed ROCm. Skips if there is neither."""
    for prefix in (Path(__file__).parents[2] / ".rocm_cache", Path(os.environ.get("ROCM_PATH", "/opt/rocm"))):
        if (prefix / "lib" / "libhiprtc.so").exists():
            return prefix
    pytest.skip("ROCm's compiler is not installed; .ci/rocm installs it, and needs no GPU")


def tool(prefix, *names):
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "llvm/bin", "lib/llvm/bin"))
    found = next(filter(None, (shutil.which(name, path=folders) for name in names)), None)
    return found or pytest.skip(f"{prefix} has no {names[-1]}; .ci/rocm installs it")


class Clang:
    """Compiles as hiprtc does, with hiprtc's own header, for a card that is newer than that hiprtc."""

    version = "clang"

    def __init__(self, prefix, folder):
        self._clang = tool(prefix, "clang-22", "clang")
        builtins = ctypes.CDLL(prefix / "lib" / "libhiprtc-builtins.so")
        size = ctypes.c_uint.in_dll(builtins, "__hipRTC_header_size").value
        header = (ctypes.c_char * size).in_dll(builtins, "__hipRTC_header").value
        self._header = folder / "hiprtc_runtime.h"
        self._header.write_bytes(header + b"\n" + _WORK_ITEMS.encode())

    def compile(self, source, name, architecture, include):
        command = [
            self._clang, "-x", "hip", "-std=c++17", "-O3", "-w", f"--offload-arch={architecture}",
            "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", "-nostdinc",
            "-D__HIPCC_RTC__", "-D__AMDGCN_WAVEFRONT_SIZE=64", "-include", self._header,
            *(f"-I{folder}" for folder in include),
            "-S", "-o", "-", "-",
        ]  # fmt: skip
        done = subprocess.run(command, input=source.encode(), capture_output=True)
        if done.returncode:
            raise CompileError(done.stderr.decode())
        return done.stdout


@dataclass(frozen=True)
class Listing:
    """Instructions, then the metadata of each kernel."""

    text: str

    @classmethod
    def of(cls, prefix, code_object):
        commands = [[tool(prefix, "llvm-objdump"), "-d", "-"], [tool(prefix, "llvm-readelf"), "--notes", "-"]]
        outputs = (subprocess.run(c, input=code_object, capture_output=True, check=True) for c in commands)
        return cls("".join(output.stdout.decode() for output in outputs))

    def largest(self, field):
        return max(map(int, re.findall(rf"\.{field}: +(\d+)", self.text)))

    def instructions(self, prefix):
        return set(re.findall(rf"^\s+({prefix}\w*)", self.text, re.MULTILINE))
