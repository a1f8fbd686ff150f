"""What happens before and after one of asv's commands."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gpubench.asv_bridge.classes import CONFIG_VARIABLE
from gpubench.asv_bridge.session import AsvLog, Session
from gpubench.model.errors import CannotMeasure, InputError
from gpubench.repo import Config
from gpubench.repo.repository import UNSHALLOW
from gpubench.store import Store
from gpubench.store.asv_names import ENVIRONMENT
from gpubench.workflows.project import Project

MEASURING = ("Run", "Continuous", "Find")


def is_ours(conf: Any, args: Namespace) -> bool:
    """A project may keep another environment as its default, and ask for ours with -E."""
    return ENVIRONMENT in (conf.environment_type, *(getattr(args, "env_spec", None) or ()))


@contextmanager
def session_for(command: str, conf: Any, args: Namespace) -> Iterator[None]:
    config_path = Path(args.config) if args.config else Config.locate(Path.cwd())
    assert config_path, "asv has read it"
    project = Project(Config.load(config_path))
    prefix = getattr(args, "machine", None) or os.environ.get("GPUBENCH_MACHINE")
    with TemporaryDirectory() as scratch:
        # asv would save a --quick run over real results, and its processes cannot see these options.
        is_trial = any(map(vars(args).get, ("quick", "dry_run", "skip_save")))
        store = Store(Path(scratch) if is_trial else project.store.folder, AsvLog().say)
        if is_trial and command == "Continuous":
            conf.results_dir = scratch  # it reads back what it measured
        _heal(store)
        with Session(project, store, prefix) as Session.current:
            if command in MEASURING and is_ours(conf, args):
                _before_measuring(project, args)
            elif command == "Profile" and is_ours(conf, args):
                raise InputError(
                    "`asv profile` would only see Python waiting; use rocprof or Nsight on a kernel"
                )
            elif command == "Publish":
                _before_publishing(project, Path(args.html_dir or conf.html_dir).resolve())
                # A CI checkout has its branches only as origin's, and asv would not look there.
                conf.branches = [name and project.repo.reference(name) for name in conf.branches or [None]]
            elif command in ("Compare", "Show") and prefix:
                args.machine = _stored_machine(store, prefix)
            os.environ[CONFIG_VARIABLE] = str(config_path)
            yield
            Session.current.require_a_result()


def _heal(store: Store) -> None:
    try:
        store.rebuild()
    except CannotMeasure as error:  # a read-only folder can still be compared and published
        AsvLog().say(f"asv's files lag behind the journals: {error}")


def _before_measuring(project: Project, args: Namespace) -> None:
    # The checkout belongs to this process, and a forked one could not open a GPU.
    args.parallel, args.launch_method = 1, "spawn"
    if getattr(args, "set_commit_hash", None) and args.env_spec in (None, [], [ENVIRONMENT]):
        raise InputError(
            "--set-commit-hash would file one commit's times under another; name a range instead"
        )
    if skipped := [command.benchmark for command in project.suite.commands()]:
        AsvLog().say(f"asv cannot run `command` benchmarks; use `gpubench run` for {', '.join(skipped)}.")


def _before_publishing(project: Project, html_dir: Path) -> None:
    config = project.config
    for kept in (project.reports_dir, config.results_dir, config.benchmark_dir, config.root):
        if kept.is_relative_to(html_dir):
            raise InputError(f"asv would delete {html_dir}, and {kept} with it; publish to .asv/html instead")
    if project.repo.is_shallow:
        raise InputError(f"asv would leave out older commits, since {UNSHALLOW}")


def _stored_machine(store: Store, prefix: str) -> str:
    """The name that was given when measuring, before the device's model was appended, will do."""
    names = [machine.name for machine in store.machines()]
    extended = [name for name in names if name.startswith(f"{prefix}-")]
    return extended[0] if prefix not in names and len(extended) == 1 else prefix
