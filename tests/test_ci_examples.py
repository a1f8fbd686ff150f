import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from gpubench.report.comparison.markdown import MARKER

EXAMPLES = Path(__file__).parents[1] / "examples/ci"
# Answers as GitHub would from two JSON files, and writes down any request that changes something.
GH = """\
#!/bin/bash
case "$1 $2" in
    "run download") mkdir artifact && printf 'first line\\n### Verdict\\n' > artifact/comment.md ;;
    "api --paginate") jq -r "$5" "$(basename "$3").json" ;;
    *) echo "$4 $5" >> requests ;;
esac
"""


def load(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def run_step(step, folder, **variables):
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", **step["env"], **variables}
    return subprocess.run(["bash", "-e", "-c", step["run"]], cwd=folder, env=environment).returncode


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_workflows():
    done = subprocess.run(["actionlint", *EXAMPLES.glob("github/*.yml")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_workflow_that_runs_a_forks_code_cannot_write_and_the_one_that_writes_runs_none():
    gate, comment = load("github/gpubench-gate.yml"), load("github/gpubench-comment.yml")
    # YAML 1.1 reads the key `on` as true.
    assert (list(gate[True]), gate["permissions"]) == (["pull_request"], {"contents": "read"})
    assert comment[True]["workflow_run"]["workflows"] == [gate["name"]]
    assert not any("uses" in step for step in comment["jobs"]["comment"]["steps"])
    steps = gate["jobs"]["gate"]["steps"] + comment["jobs"]["comment"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)


def test_a_gate_that_cannot_measure_fails_the_job_and_says_so_in_the_summary(tmp_path):
    executable(tmp_path / "venv/bin/gpubench", "#!/bin/sh\nexit 3\n")
    (step,) = (
        s for s in load("github/gpubench-gate.yml")["jobs"]["gate"]["steps"] if s.get("name") == "Measure"
    )
    assert run_step(step, tmp_path, OUT="out", RUNNER_TEMP=".", GITHUB_STEP_SUMMARY="summary") == 3
    assert "could not measure" in (tmp_path / "summary").read_text()


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    ("author", "request_made"),
    [
        ("github-actions[bot]", "PATCH repos/o/r/issues/comments/55"),
        ("other", "POST repos/o/r/issues/7/comments"),
    ],
)
def test_only_our_own_comment_is_updated_in_place(tmp_path, author, request_made):
    executable(tmp_path / "gh", GH)
    pulls = [{"number": 6, "head": {"sha": "old"}}, {"number": 7, "head": {"sha": "new"}}]
    (tmp_path / "pulls.json").write_text(json.dumps(pulls))
    (tmp_path / "comments.json").write_text(
        json.dumps([{"id": 55, "user": {"login": author}, "body": MARKER}])
    )
    (step,) = load("github/gpubench-comment.yml")["jobs"]["comment"]["steps"]
    assert run_step(step, tmp_path, GH_REPO="o/r", HEAD_SHA="new") == 0
    assert (tmp_path / "requests").read_text() == f"{request_made}\n"
    assert (tmp_path / "body.md").read_text().startswith(f"{MARKER}\n### Verdict")


def test_the_gitlab_job_fetches_history_and_keeps_the_files_that_it_writes():
    job = load("gitlab/gpubench-gate.yml")["gpubench-gate"]
    kept = job["artifacts"]
    assert job["variables"]["GIT_DEPTH"] == "0"
    assert job["script"][-1].endswith(f"--html {kept['paths'][0]} --junit {kept['reports']['junit']}")
