"""Finding project code that was loaded from outside the checkout. It would be the same at every commit."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType

from gpubench.model.results import StrayCode

HARNESS = "gpubench"
_MAPS = Path("/proc/self/maps")


class Strays:
    def __init__(self, checkout: Path, project_root: Path) -> None:
        self._checkout = checkout
        self._project_root = project_root
        self._seen = {*sys.modules, *_libraries()}

    def refuse(self) -> None:
        modules = {name: file_of(sys.modules[name]) for name in sys.modules.keys() - self._seen}
        libraries = {path: Path(path) for path in _libraries() if path not in self._seen}
        for name, file in (modules | libraries).items():
            if file and not file.is_relative_to(self._checkout):
                module = name if name in modules else ""
                if self._is_stray(module, file):
                    raise StrayCode(
                        "build_failed",
                        f"{module or file.name} was loaded from {file}, not from the commit's checkout, so "
                        "changes to it would go unseen; add its folder to the suite's `roots`, have `build` "
                        "make it in the checkout, or uninstall that copy and take it off the search paths",
                    )
            self._seen.add(name)

    def _is_stray(self, module: str, file: Path) -> bool:
        top = module.partition(".")[0]
        if top == HARNESS or top in sys.stdlib_module_names:
            return False
        package = file_of(sys.modules.get(top))
        if package and package.is_relative_to(self._checkout):
            return True
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
        # What was built from the working tree has no twin in the checkout.
        if (file in self._installed_from_project) if is_installed else self._is_in_working_tree(file):
            return True
        depth = module.count(".") + 1 + (file.name == "__init__.py")
        twins = [twin for twin in self._files[file.name] if twin.parts[-depth:] == file.parts[-depth:]]
        if not twins:
            return False
        if not is_installed:
            # Builds may copy the system's libraries.
            return bool(module) or file.is_relative_to(self._project_root)
        # A library may share a name with one of the project's files, as with kernels/triton.py.
        content = file.read_bytes() if module else b""
        return file in self._installed_from_source or any(
            content and twin.read_bytes() == content for twin in twins
        )

    def _is_in_working_tree(self, file: Path) -> bool:
        """Environments and caches may lie there too."""
        if not file.is_relative_to(self._project_root):
            return False
        prefixes = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
        folders = file.parents[: len(file.relative_to(self._project_root).parts) - 1]
        return not any(folder.name.startswith(".") or folder in prefixes for folder in folders)

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """The checkout's modules and libraries, by file name."""
        files = defaultdict(list)
        for folder, folders, names in os.walk(self._checkout):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                if name.endswith(".py") or ".so" in name:
                    files[name].append(Path(folder, name))
        return files

    @cached_property
    def _installed_from_source(self) -> set[Path]:
        """pip notes a folder or a git URL as dir_info or vcs_info, and a wheel as archive_info."""
        return _installed_files('"dir_info"', '"vcs_info"')

    @cached_property
    def _installed_from_project(self) -> set[Path]:
        url = self._project_root.as_uri()
        return _installed_files(f'"{url}"', f'"{url}/')


def _installed_files(*marks: str) -> set[Path]:
    """Of the packages whose record of origin holds one of the marks."""
    return {
        Path(str(file.locate())).resolve()
        for one in distributions()
        if any(mark in (one.read_text("direct_url.json") or "") for mark in marks)
        for file in one.files or ()
    }


def file_of(module: object) -> Path | None:
    # vars, not getattr: some libraries' lazy modules import the world when asked for an attribute.
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file).resolve() if isinstance(file, str) and Path(file).is_absolute() else None


def _libraries() -> Iterator[str]:
    lines = os.fsdecode(_MAPS.read_bytes()).splitlines() if _MAPS.exists() else []
    return (line[line.index("/") :] for line in lines if ".so" in line and "/" in line)
