"""Kills a command at a random moment, looks at what is left, and runs it again."""

import json
import os
import re
import shutil
import signal
import time
import zlib
from collections import Counter
from contextlib import suppress

from gpubench.store import Store
from tests.support.projects import ScratchProject
from tests.support.runs import MACHINE, copy_suite, processes_marked, start, witnessed, witnessed_kernel

_BLOWS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
_ORPHAN_PATIENCE_S = 10


class Victim:
    """A command, the folder that it writes, and what must hold after a kill and after a rerun."""

    arguments = ()
    writes = "results"

    def __init__(self, folder):
        self.project = ScratchProject(folder / "project", copy_suite(4))
        self.output = self.project.root / self.writes
        self.variables = {"WITNESS": folder / "witness", "MARK": folder / "mark", "FAKE_CARDS": 2}
        self._duration_s = self._changes = None

    def strike(self, draw):
        """One kill that lands. Returns whether the command had begun to write."""
        if self._duration_s is None:
            self._rehearse()
        # Most of a short command is start-up, so two kills in three follow one of its writes.
        blow, follows_a_write = draw.choice(_BLOWS), draw.random() < 2 / 3
        while True:
            self.reset()
            before = _state(self.output)
            with self._start() as process:
                if follows_a_write:
                    self._watch(process, until=draw.randint(1, self._changes))
                time.sleep(draw.uniform(0, 0.002 if follows_a_write else self._duration_s))
                process.send_signal(blow)
                process.communicate()
            if process.returncode:
                break
        had_begun = follows_a_write or _state(self.output) != before
        self._expect_no_orphan()
        self.after_kill()
        self.run_through()
        self.after_rerun()
        return had_begun

    def reset(self):
        shutil.rmtree(self.output, ignore_errors=True)
        self.variables["WITNESS"].unlink(missing_ok=True)

    def after_kill(self):
        """Raises AssertionError."""

    def after_rerun(self):
        """Raises AssertionError."""

    def run_through(self, *arguments):
        with self._start(*arguments) as process:
            output, _ = process.communicate()
        assert process.returncode == 0 and "warning" not in output, output

    def _start(self, *arguments):
        return start(self.project, *(arguments or self.arguments), **self.variables)

    def _rehearse(self):
        self.reset()
        began = time.monotonic()
        with self._start() as process:
            self._changes = self._watch(process, until=None)
            assert process.returncode == 0, process.stdout.read()
        self._duration_s = time.monotonic() - began

    def _watch(self, process, until):
        """A round that begins counts as a change too, or a command that wrote late would be killed late."""

        def look():
            return _state(self.output), len(witnessed(self.variables["WITNESS"]))

        changes, last = 0, look()
        while changes != until and process.poll() is None:
            time.sleep(0.002)
            if (now := look()) != last:
                changes, last = changes + 1, now
        return changes

    def _expect_no_orphan(self):
        deadline = time.monotonic() + _ORPHAN_PATIENCE_S
        while orphans := processes_marked(self.variables["MARK"]):
            assert time.monotonic() < deadline, f"orphans: {orphans}"
            time.sleep(0.05)


class Run(Victim):
    """Two commits on two cards."""

    def __init__(self, folder, rounds=2):
        super().__init__(folder)
        base = self.project.commit()
        pause = "time.sleep(0.05)"  # as long as a case on a GPU, so that kills land within rounds
        self.seconds = {self.project.commit(files=witnessed_kernel(s, pause)): s for s in (10e-6, 20e-6)}
        self.rounds = rounds
        self.arguments = ("run", f"{base}..", f"--rounds={rounds}", "--gpus=all")

    def after_kill(self):
        self._survivors = self._stored()
        # A card that began another round had finished the one before. Cases are dealt in turn.
        on_card = {size % 2048: [] for size in (1024, 2048)}
        for seconds, size, _ in witnessed(self.variables["WITNESS"]):
            on_card[size % 2048].append((seconds, size))
        finished = Counter(one for begun in on_card.values() for one in begun[:-1])
        lost = finished - Counter((seconds, size) for seconds, size, _ in self._survivors)
        assert not lost, f"lost rounds: {lost}"

    def after_rerun(self):
        rounds = self._stored()
        assert set(self._survivors) <= set(rounds), "the rerun dropped rounds"
        assert list(Counter(one[:2] for one in rounds).values()) == [self.rounds] * 8, rounds
        expect_asv_files(self.output, commits=2, cases=4)

    def _stored(self):
        rounds = []
        for commit, measurements in read_all(self.output, MACHINE, self.seconds).items():
            for one in measurements.values():
                assert one.status == "ok", one
                assert all(abs(r.time_s / self.seconds[commit] - 1) < 1e-6 for r in one.rounds), "misfiled"
                rounds += [(self.seconds[commit], one.problem.size_bytes, r.started_at) for r in one.rounds]
        return rounds


class Import(Victim):
    """Files of several commits, into a folder that already holds an import."""

    CASES = 40
    arguments = ("import", "logs/new", "--machine=lab")

    def __init__(self, folder):
        super().__init__(folder)
        self.commits = [self.project.commit(f"Change {number}") for number in range(6)]
        for number, commit in enumerate(self.commits):
            self.project.write(
                {f"logs/{'new' if number else 'old'}/{number}.json": self._log(commit, number)}
            )
        self.run_through("import", "logs/old", "--machine=lab", "--results=earlier")

    def _log(self, commit, number):
        tests = [{"name": f"test_{n}", "stats": {"data": [1.0 + number] * 5}} for n in range(self.CASES)]
        return json.dumps({"machine_info": {}, "commit_info": {"id": commit}, "benchmarks": tests})

    def reset(self):
        super().reset()
        shutil.copytree(self.project.root / "earlier", self.output)

    def after_kill(self):
        counts = self._counts()
        assert counts[0] == self.CASES and set(counts) <= {0, self.CASES}, counts

    def after_rerun(self):
        assert self._counts() == [self.CASES] * len(self.commits)
        expect_asv_files(self.output, commits=len(self.commits), cases=self.CASES)

    def _counts(self):
        by_commit = list(read_all(self.output, "lab", self.commits).values())
        for number, measurements in enumerate(by_commit):
            assert all(one.samples_s == [1.0 + number] * 5 for one in measurements.values())
        return list(map(len, by_commit))


class Publish(Import):
    """Over the site of an earlier state of the results."""

    writes = "site"
    arguments = ("publish", "--out=site")

    def __init__(self, folder):
        super().__init__(folder)
        self.run_through("publish", "--results=earlier", "--out=old")
        self.run_through("import", "logs", "--machine=lab")
        self.run_through("publish", "--out=new")
        self.old, self.new = (_site(self.project.root / name) for name in ("old", "new"))
        assert self.old != self.new

    def reset(self):
        Victim.reset(self)
        shutil.copytree(self.project.root / "old", self.output)

    def after_kill(self):
        assert _site(self.output) in (self.old, self.new), "the site is neither the old one nor the new"

    def after_rerun(self):
        assert _site(self.output) == self.new
        assert len(list(self.output.glob("build-*"))) == 1, "the killed run's files were left"


def read_all(results, machine, commits):
    """Every file must be readable, by us without a warning and by asv."""
    store = Store(results, warn=lambda _: None)
    found = {commit: store.measurements(machine, commit) for commit in commits}
    assert not store.warnings, store.warnings
    for path in results.rglob("*.json"):
        json.loads(path.read_bytes())
    return found


def expect_asv_files(results, commits, cases):
    """As stock asv reads them: each commit's file has a time for every case, and every case is listed."""
    documents = [json.loads(path.read_bytes()) for path in results.glob("*/*-*.json")]
    times = [[time_s for row in one["results"].values() for time_s in row[0]] for one in documents]
    assert [len(list(filter(None, one))) for one in times] == [cases] * commits, times
    listed = json.loads((results / "benchmarks.json").read_bytes())
    assert sum(len(entry["params"][0]) for name, entry in listed.items() if name != "version") == cases


def _site(folder):
    """Checksums of the files in the build that index.html names, apart from the time of publishing."""
    build = folder / re.search(r"build-\w+", (folder / "index.html").read_text())[0]
    files = {path.relative_to(build): path.read_bytes() for path in build.rglob("*") if path.is_file()}
    return {
        name: zlib.crc32(re.sub(rb'"published":[0-9.]+', b"", content)) for name, content in files.items()
    }


def _state(folder):
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                sizes[parent, name] = os.stat(f"{parent}/{name}").st_size  # noqa: PTH116
    return sizes
