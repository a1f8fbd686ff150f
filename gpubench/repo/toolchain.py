"""What decides a build besides its sources. A cached base must not meet a head built another way."""

import os
import platform
import re
import shutil
import sys
from pathlib import Path

_COMPILERS = ("cc", "c++", "nvcc", "hipcc")
_VARIABLES = re.compile(
    r"CC|CXX|(CUDA|HIP)(HOST)?CXX|(C|CXX|CPP|LD|CUDA|HIP)FLAGS|(NVCC|HIPCC)_\w+|CMAKE_BUILD_TYPE"
    r"|(CUDA|ROCM|HIP)_(HOME|PATH)|CUDAARCHS|TORCH_CUDA_ARCH_LIST|PYTORCH_ROCM_ARCH"
)


def toolchain() -> object:
    """A value whose repr changes with the host, Python, the compilers or their settings."""
    settings = sorted((name, value) for name, value in os.environ.items() if _VARIABLES.fullmatch(name))
    compilers = (Path(found).resolve() for found in map(shutil.which, _COMPILERS) if found)
    # A cluster's nodes share a home folder, but a build may be for its node's card.
    return platform.node(), sys.version, settings, [(path, path.stat().st_mtime) for path in compilers]
