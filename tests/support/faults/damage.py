"""One fault each, done to a measured project. Each checks the message, and that the rest is usable."""

import json
import subprocess
import sys

from tests.support.projects import ScratchProject
from tests.support.runs import MACHINE, copy_suite, stored

CASES = 8


def measured_project(folder):
    project = ScratchProject(folder, copy_suite(CASES))
    base = project.commit()
    project.commit(seconds=11e-6)
    project.commit(seconds=12e-6)
    _run(project, f"{base}..")
    return project


def can_mount():
    """Root ignores permissions and a disk cannot be filled politely, so those faults use a private mount."""
    probe = ["sh", "-c", "unshare --map-root-user --mount mount -t tmpfs none /tmp"]
    return subprocess.run(probe, capture_output=True).returncode == 0


def full_disk(project):
    """The disk has room for a page or so, and fills in the middle of a journal."""
    head = project.commit(seconds=13e-6)
    result = _run_mounted(
        project,
        "mv results .asv; mkdir results; mount -t tmpfs -o size=1m none results; cp -a .asv/. results; "
        "head -c 1M /dev/zero > results/filler 2> /dev/null; truncate -s -$(getconf PAGESIZE) results/filler",
        "rm results/filler; cp -a results/. .asv; umount results; rmdir results; mv .asv results",
    )
    _expect(result, 3, "No space left", "free some space")
    assert 0 < sum(_rounds(project, head)) < 2 * CASES
    assert "warning" not in _run(project, "--rounds=2").stderr
    assert _rounds(project, head) == [2] * CASES and _rounds(project, "HEAD~1") == [1] * CASES


def read_only_folder(project):
    """Finished work can still be shown. New work is refused before anything is measured."""
    mount = "mount --bind results results; mount -o remount,bind,ro results"
    _expect(_run_mounted(project, mount), 3, "Read-only", "--results")
    assert _rounds(project, "HEAD") == [1] * CASES
    shown = _run_mounted(project, mount, rounds=1)
    assert shown.returncode == 0 and "finished already" in shown.stdout, shown.stderr


def cut_journal_line(project):
    """As after a power cut, which also came before asv's file was written."""
    _file(project, ".json").unlink()
    journal = _file(project, ".jsonl")
    journal.write_bytes(journal.read_bytes()[:-40])
    assert _rounds(project, "HEAD") == [1] * (CASES - 1)
    _expect(_run(project), 0, journal.name, "cut")
    assert _rounds(project, "HEAD") == [1] * CASES


def damaged_asv_file(project):
    summary = _file(project, ".json")
    whole = json.loads(summary.read_bytes())
    summary.write_bytes(summary.read_bytes()[:100])
    _expect(_run(project), 0, summary.name, "damaged")
    assert json.loads(summary.read_bytes())["results"] == whole["results"]


def rewritten_branch(project):
    old = project.git("rev-parse", "HEAD")
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    project.commit(seconds=14e-6)
    _expect(_run(project, old, check=False), 2, "unknown revision")
    _run(project)
    assert _rounds(project, "HEAD") == _rounds(project, "HEAD~1") == [1] * CASES
    assert len(stored(project, old)) == CASES


def newer_journal(project):
    journal = _file(project, ".jsonl")
    newer = journal.with_name(journal.name.replace(".jsonl", "0.jsonl"))
    content = b'{"gpubench_journal": 99}\nwho knows what\n'
    newer.write_bytes(content)
    _expect(_run(project), 0, newer.name, "upgrade")
    assert newer.read_bytes() == content and _rounds(project, "HEAD") == [1] * CASES


NEED_MOUNTS = (full_disk, read_only_folder)
FAULTS = (*NEED_MOUNTS, cut_journal_line, damaged_asv_file, rewritten_branch, newer_journal)


def _run(project, *arguments, check=True):
    result = project.gpubench("run", "--rounds=1", *arguments)
    assert result.returncode == 0 or not check, result.stderr
    return result


def _run_mounted(project, before, after="true", rounds=2):
    script = f'{before}; "$0" -m gpubench run --rounds={rounds}; status=$?; {after}; exit $status'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


def _expect(result, status, *words):
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


def _rounds(project, revision):
    return [len(one.rounds) for one in stored(project, project.git("rev-parse", revision)).values()]


def _file(project, suffix):
    (path,) = (project.root / "results" / MACHINE).glob(f"{project.git('rev-parse', 'HEAD')[:8]}*{suffix}")
    return path
