"""A user's project: its settings, repository, suite and results, and built checkouts of it."""

import hashlib
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gpubench.formats.text import read_tail
from gpubench.measure.tether import tethered
from gpubench.model.case import Backend
from gpubench.model.errors import CannotMeasure
from gpubench.model.machine import DeviceInfo, Machine
from gpubench.model.progress import Progress
from gpubench.model.results import Commit
from gpubench.repo import Config, Repo
from gpubench.repo.cache import Slot, use_slot
from gpubench.repo.config import FILE_NAMES
from gpubench.repo.git import environment
from gpubench.repo.sources import Sources, SubmoduleNotFetched
from gpubench.repo.toolchain import toolchain
from gpubench.store import Store
from gpubench.workflows.work import Work

if TYPE_CHECKING:
    from gpubench.measure.worker import Setup
    from gpubench.suite import Suite

_LOG_TAIL_BYTES = 2000
_QUIET = Progress()


@dataclass(frozen=True)
class BuiltCheckout:
    path: Path
    build_error: str | None = None  # if set, every case but the built-in ones is build_failed


class Project:
    """Each part loads on first use, so reading results needs no suite and no repository."""

    def __init__(self, config: Config, results: Path | None = None) -> None:
        self.config = config
        self.store = Store(results.resolve() if results else config.results_dir)
        # Not kept on disk: the cause may be a missing compiler, which the user then installs.
        self._build_errors: dict[str, str] = {}
        self._compared: Sequence[Commit] = ()

    @classmethod
    def find(cls, start: Path, results: Path | None = None) -> "Project":
        """With `results`, there need be no asv.conf.json."""
        if results and not Config.locate(start):
            return cls(Config.default(start), results)
        return cls(Config.find(start), results)

    @property
    def reports_dir(self) -> Path:
        return self.config.root / "reports"

    @cached_property
    def repo(self) -> Repo:
        config = self.config
        outputs = (
            config.results_dir,
            self.store.folder,
            self.reports_dir,
            config.html_dir,
            config.root / ".asv",
        )
        # These belong to the harness: they are read from the working tree, whatever the commit.
        settings = (config.suite_path, config.benchmark_dir / "__init__.py", config.root / ".gitignore")
        return Repo.find(config.repo_dir, (*outputs, *settings, *(config.root / name for name in FILE_NAMES)))

    @cached_property
    def suite(self) -> "Suite":
        from gpubench.suite import load_suite

        def committed(wildcard: str) -> list[str]:
            return [file for one in self._compared for file in self.repo.files_matching(one, wildcard)]

        return load_suite(self.config.suite_path, self.repo.root, committed)

    def comparing(self, *commits: Commit | None) -> "Project":
        """The same project, but its wildcards also find these commits' kernels, such as a deleted one."""
        project = Project(self.config, self.store.folder)
        project._compared = [commit for commit in commits if commit]
        return project

    @property
    def commit_url(self) -> str | None:
        """A commit's page is this followed by its hash."""
        if self.config.commit_url:
            return self.config.commit_url
        web_url = self.repo.web_url
        return web_url and f"{web_url}/commit/"

    def select(self, backend: Backend | None, patterns: Sequence[str]) -> list[Work]:
        """All that `--bench` asks for. Nothing at all is an error."""
        suite = self.suite
        selection: list[Work] = [*suite.select(backend, patterns), *suite.commands(backend, patterns)]
        if selection:
            return selection
        matching = f" that matches {' or '.join(map(repr, patterns))}" if patterns else ""
        raise CannotMeasure(
            f"{self.config.suite_path} has no case{f' for {backend}' if backend else ''}{matching}; "
            "`gpubench list` shows the cases"
        )

    def machine(self, info: DeviceInfo, prefix: str | None = None) -> Machine:
        """What the device's results are filed under, with the suite's overrides for its card."""
        machine = Machine.of(info, prefix)
        return replace(machine, card=machine.card.overridden_by(self.suite.card))

    def setup(self, checkout: BuiltCheckout, info: DeviceInfo) -> "Setup":
        from gpubench.measure.worker import Setup

        return Setup(
            info.backend, checkout.path, self.repo.root, self.suite.roots, info.uuid, self.suite.card
        )

    @contextmanager
    def built(self, commit: Commit | None, progress: Progress = _QUIET) -> Iterator[BuiltCheckout]:
        """A cached checkout with `build:` done. None is a snapshot of the working tree."""
        name = commit.short if commit else "the working tree"
        try:
            sources = Sources.of(self.repo, commit.hash if commit else None)
        except SubmoduleNotFetched as error:
            failure: str | None = str(error)
        else:
            builder = self.suite.build and (self.suite.build, toolchain())
            key = hashlib.sha256(repr((sources.key, builder)).encode()).hexdigest()[:16]
            with use_slot(key) as slot:
                with slot.preparing(lambda: progress.say(f"Waiting for another run to build {name}.")):
                    failure = self._build_errors.get(key) or self._prepare(slot, sources, name, progress)
                if not failure:
                    yield BuiltCheckout(slot.tree)
                    return
            self._build_errors[key] = failure
        with TemporaryDirectory() as empty:  # enough for built-in kernels
            yield BuiltCheckout(Path(empty), failure)

    def _prepare(self, slot: Slot, sources: Sources, name: str, progress: Progress) -> str | None:
        """Says how the build failed, if it did."""
        if slot.is_ready:
            return None
        slot.clear()
        sources.write(slot.tree)
        for path in sources.left_empty():
            progress.say(f"The submodule {path} is empty at {name}; `git submodule update --init` gets it.")
        if self.suite.build:
            progress.say(f"Building {name}: {shlex.join(self.suite.build)}")
            if failure := _build(self.suite.build, slot, self.suite.build_timeout_s):
                tail = read_tail(slot.log, _LOG_TAIL_BYTES)
                return f"`{shlex.join(self.suite.build)}` {failure}\n{tail}".strip()
        slot.mark_ready()
        return None


def _build(command: tuple[str, ...], slot: Slot, timeout_s: float) -> str | None:
    """Says how it failed, if it did."""
    variables = environment() | {"PWD": str(slot.tree)}
    with slot.log.open("wb") as log:
        try:
            with tethered(command, cwd=slot.tree, env=variables, stdout=log, stderr=log) as process:
                status = process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return f"did not finish in {timeout_s:g} s; raise `build_timeout` in the suite if it needs more"
        except OSError as error:
            return f"could not start: {error.strerror}"
    if status < 0:
        return f"was ended by signal {-status}"
    return f"exited with status {status}" if status else None
