"""Builds tests/standin, a library that stands in for ROCm's under the real hip-python."""

import hashlib
import os
import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from filelock import FileLock

SOURCES = Path(__file__).parents[1] / "standin"
BUILDS = Path(__file__).parents[2] / ".standin_cache"
LIBRARIES = ("amdhip64", "hiprtc", "hipblas", "hipblaslt", "amd_smi")


def environment(architecture="gfx942", cards=1, **settings):
    """Variables under which a new process finds AMD cards that the CPU emulates.

    Settings: name, compute_units (4), memory_mib (4096), reverse_blocks, no_uuid, rocm (7), amdsmi (27),
    throttling, other_processes, and fail: "hipMalloc=2" fails every such call with that status, and
    "hipMalloc=2@3" only the third.
    """
    chosen = {"architecture": architecture, "cards": cards, **settings}
    return {
        "ROCM_PATH": str(build("cpu")),
        **{
            f"STANDIN_{name.upper()}": str(int(v) if isinstance(v, bool) else v) for name, v in chosen.items()
        },
    }


def forwarding_environment():
    """Variables under which the HIP back end drives this machine's NVIDIA card."""
    return {"ROCM_PATH": str(build("cuda"))}


@cache
def build(engine):
    """A folder laid out like ROCm's. It is kept between runs, with the kernels that it compiled."""
    files = sorted(path for folder in (SOURCES, SOURCES / engine) for path in folder.glob("*.*"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*files, Path(__file__)]))
    digest.update(bytes(BUILDS))  # the library knows its own folder
    home = BUILDS / f"{engine}-{digest.hexdigest()[:16]}"
    for folder in ("lib", "kernels", "objects"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if not (home / "lib" / f"lib{LIBRARIES[-1]}.so").exists():
            _link(home, [path for path in files if path.suffix == ".cpp"], *_FLAGS[engine](home))
    return home


def _link(home, sources, compile_flags, link_flags):
    def compile_one(source):
        target = home / "objects" / f"{source.parent.name}-{source.stem}.o"
        _gxx("-std=c++17", "-O1", "-fPIC", "-fvisibility=hidden", *compile_flags, "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, sources))
    _gxx("-shared", "-pthread", *objects, *link_flags, "-o", home / "lib" / "libstandin.so")
    for name in LIBRARIES:
        (home / "lib" / f"lib{name}.so").symlink_to("libstandin.so")


def _cpu_flags(home):
    for header in ("prelude.h", "kernel_abi.h", "mfma.h"):
        shutil.copy(SOURCES / "cpu" / header, home)
    # Without F16C every half-precision conversion is a library call.
    target = "-mf16c" if platform.machine() == "x86_64" else ""
    macros = [f'-DSTANDIN_HOME="{home}"', f'-DSTANDIN_TARGET_FLAGS="{target}"']
    # Fibres switch stacks behind the back of these two checks.
    return [*macros, *target.split(), "-U_FORTIFY_SOURCE", "-fcf-protection=none"], ["-ldl"]


def _cuda_flags(home):
    import nvidia

    wheels = next(path for root in nvidia.__path__ if (path := Path(root) / "cu13").exists())
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    # An empty library by the driver's name lets this link on a machine that has no driver.
    driver = home / "objects" / "libcuda.so.1"
    _gxx("-shared", "-Wl,-soname,libcuda.so.1", "-xc++", os.devnull, "-o", driver)
    libraries = [wheels / "lib" / f"lib{name}.so.13" for name in ("nvrtc", "cublas", "cublasLt")]
    link = ["-Wl,--no-as-needed,--disable-new-dtags", f"-Wl,-rpath,{wheels / 'lib'}", driver, *libraries]
    return [f"-I{toolkit / 'include'}", f"-I{wheels / 'include'}"], link


def _gxx(*arguments):
    done = subprocess.run(["g++", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the stand-in did not build:\n{done.stderr}")


_FLAGS = {"cpu": _cpu_flags, "cuda": _cuda_flags}
