"""Importing a kernel, and all it imports from its project, from a commit's checkout and nowhere else."""

import ast
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from gpubench.model.results import CaseFailed

_HARNESS = "gpubench"


class Checkout:
    def __init__(self, path: Path, project_root: Path, roots: Sequence[str]) -> None:
        self.path = path.resolve()
        self._project_root = project_root.resolve()
        self.roots = tuple(folder for root in roots if (folder := (self.path / root).resolve()).is_dir())
        self._checked: set[str] = set()

    def activate(self) -> None:
        """Call once the harness is imported, so that the checkout cannot replace any of it."""
        self._checked = set(sys.modules)
        sys.path[:0] = map(str, self.roots)
        # Bytecode is matched by size and second, which two commits' files can share.
        sys.dont_write_bytecode = True

    def load(self, relative_path: str) -> ModuleType:
        file = self.path / relative_path
        package = file.parent
        while package != self.path and (package / "__init__.py").exists():
            package = package.parent
        parts = file.relative_to(package).with_suffix("").parts
        if len(parts) > 1 and parts[0] != _HARNESS and all(part.isidentifier() for part in parts):
            self._search(package)
            return importlib.import_module(".".join(parts))
        # A lone file, or one of gpubench's own kernels, whose real name belongs to the harness.
        if parts[0] != _HARNESS:
            self._search(file.parent)
        alias = "_tracked_" + hashlib.sha256(bytes(file.parent)).hexdigest()[:8]
        if alias not in sys.modules:
            spec = ModuleSpec(alias, None, is_package=True)
            spec.submodule_search_locations = [str(file.parent)]
            sys.modules[alias] = importlib.util.module_from_spec(spec)
        return importlib.import_module(f"{alias}.{file.stem}")

    def refuse_strays(self) -> None:
        """A project module from anywhere else would be the same at every commit."""
        for name in sys.modules.keys() - self._checked:
            file = _file_of(sys.modules[name])
            if file and not file.is_relative_to(self.path) and self._is_projects(name, file):
                raise CaseFailed(
                    "build_failed",
                    f"the module '{name}' was loaded from {file}, not from the commit's checkout, so changes "
                    "to it would go unseen; add the folder that holds it to the suite's `roots`, have "
                    "`build` make it in the checkout, or uninstall that copy",
                )
            self._checked.add(name)

    def digest(self, module: ModuleType) -> bytes:
        """Of the module's code and of all it imports from the checkout. Comments do not count."""
        found, pending = {}, [module]
        while pending:
            current = pending.pop()
            file = _file_of(current)
            if file and file.is_relative_to(self.path) and file not in found:
                if file.suffix == ".py":
                    tree = ast.parse(file.read_bytes())
                    found[file] = ast.unparse(tree).encode()
                    pending += _imported(tree, current.__package__)
                else:
                    found[file] = file.read_bytes()
        return hashlib.sha256(b"\0".join(found[file] for file in sorted(found))).digest()

    def _search(self, folder: Path) -> None:
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))

    def _is_projects(self, name: str, file: Path) -> bool:
        top = name.partition(".")[0]
        if top == _HARNESS:
            return False
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
        in_python = file.is_relative_to(sys.base_prefix) and not is_installed
        if file.is_relative_to(self._project_root) and not is_installed and not in_python:
            return True
        # An installed copy of a package that the checkout holds, in a root or one folder down.
        folders = [*self.roots, *(found.parent for found in self.path.glob(f"*/{top}"))]
        return not in_python and any(
            (folder / top / "__init__.py").exists() and not (folder / "__init__.py").exists()
            for folder in folders
        )


def _file_of(module: object) -> Path | None:
    # vars, not getattr: some libraries' lazy modules import the world when asked for an attribute.
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file).resolve() if isinstance(file, str) and Path(file).is_absolute() else None


def _imported(tree: ast.AST, package: str | None) -> Iterator[ModuleType]:
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        yield from (sys.modules[name] for name in names if name in sys.modules)
