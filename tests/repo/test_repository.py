import pytest

from gpubench.model.errors import InputError
from gpubench.repo import Repo
from tests.support.repositories import commit, git, repository, write


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """first - second - merge on main, and `side` from first, merged in."""
    root = repository(tmp_path_factory.mktemp("repos") / "größe and spaces")
    commit(root, "first")
    git(root, "tag", "-a", "-m", "Release", "v1")
    git(root, "switch", "-qc", "side")
    commit(root, "side", {"side.txt": ""})
    git(root, "switch", "-q", "main")
    commit(root, "second <b>é</b> %s")
    git(root, "tag", "light")
    git(root, "merge", "-q", "--no-ff", "-m", "merge", "side")
    return Repo.find(root)


def subjects(commits):
    return [one.subject.split()[0] for one in commits]


def test_a_range_follows_first_parents_oldest_first(merged):
    assert subjects(merged.commits("v1..main")) == subjects(merged.commits("v1..")) == ["second", "merge"]
    assert subjects(merged.first_parents("main")) == ["first", "second", "merge"]
    assert merged.commits("main..v1") == []


@pytest.mark.parametrize("spelling", ["light", "HEAD~1", "light^!"])
def test_one_revision_is_one_commit(merged, spelling):
    (found,) = merged.commits(spelling)
    assert (found.subject, found.author) == (
        "second <b>é</b> %s",
        git(merged.root, "log", "-1", "--format=%an"),
    )


def test_tags_name_commits_even_when_annotated(merged):
    assert merged.tags() == {"v1": merged.resolve("HEAD~2").hash, "light": merged.resolve("HEAD~1").hash}


def test_the_merge_base_is_where_two_lines_part(merged):
    assert merged.merge_base("side", "light").subject == "first"


@pytest.mark.parametrize("revision", ["mian", "--all", "^main", "HEAD~99", "", "HEAD:side.txt"])
def test_an_unknown_revision_is_named(merged, revision):
    with pytest.raises(InputError, match="unknown revision") as error:
        merged.resolve(revision)
    assert f"'{revision}'" in str(error.value)


def test_three_dots_get_the_right_spelling(merged):
    with pytest.raises(InputError, match=r"write a range as v1\.\.main"):
        merged.commits("v1...main")


@pytest.mark.parametrize(
    ("revision", "way_out"),
    [("mian", "did you mean 'main'"), ("HEAD~5", "first commit is HEAD~2"), ("v1..main", "not a range")],
)
def test_a_mistaken_revision_gets_its_own_way_out(merged, revision, way_out):
    with pytest.raises(InputError, match=way_out):
        merged.resolve(revision)


def test_a_new_repository_is_told_what_it_has(tmp_path):
    root = repository(tmp_path / "new")
    commit(root, "first")
    git(root, "branch", "-m", "master")
    for revision, way_out in {"main": "has 'master'", "HEAD~5": "HEAD is the first commit"}.items():
        with pytest.raises(InputError, match=way_out):
            Repo.find(root).resolve(revision)


def test_a_shallow_clone_is_told_how_to_deepen(merged, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", merged.root.as_uri(), "clone")
    shallow = Repo.find(tmp_path / "clone")
    assert shallow.is_shallow and not merged.is_shallow
    for attempt in (
        lambda: shallow.merge_base("side", "HEAD"),
        lambda: shallow.commits("side..HEAD"),
        lambda: shallow.resolve("HEAD~2"),
    ):
        with pytest.raises(InputError, match=r"git fetch --unshallow.*fetch-depth: 0"):
            attempt()


def test_a_branch_that_only_origin_has_is_found(merged, tmp_path):
    git(tmp_path, "clone", "-q", merged.root, "clone")
    assert Repo.find(tmp_path / "clone").resolve("side").subject == "side"


def test_the_variables_of_a_git_hook_do_not_redirect_us(merged, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(repository(tmp_path / "other") / ".git"))
    assert merged.head.subject == "merge"


def test_outside_a_repository_the_error_says_how_to_make_one(tmp_path):
    with pytest.raises(InputError, match="git init"):
        Repo.find(tmp_path)


def test_before_the_first_commit_there_is_no_head(tmp_path):
    repo = Repo.find(repository(tmp_path / "new"))
    assert (repo.head, repo.branch, repo.web_url) == (None, "main", None)
    with pytest.raises(InputError, match="no commit yet"):
        repo.resolve("HEAD")


@pytest.mark.parametrize(
    ("remote", "page"),
    [
        ("git@example.org:team/kernels.git", "https://example.org/team/kernels"),
        ("ssh://git@example.org:2222/group/team/kernels", "https://example.org/group/team/kernels"),
        ("https://ci:secret@example.org:8443/team/kernels.git/", "https://example.org:8443/team/kernels"),
        ("http://example.org/kernels", "http://example.org/kernels"),
        ("/srv/git/kernels.git", None),
        ("file:///srv/git/kernels.git", None),
    ],
)
def test_web_links_follow_the_remote_and_hold_no_secret(tmp_path, remote, page):
    root = repository(tmp_path / "repo")
    git(root, "remote", "add", "upstream", remote)
    assert Repo.find(root).web_url == page


def test_only_sources_make_a_tree_dirty(tmp_path):
    root = repository(tmp_path / "repo")
    commit(root, files={".gitignore": "build/\n", "results [1]/old.json": "{}"})
    repo = Repo.find(root, ignored=(root / "results [1]", tmp_path / "elsewhere"))
    outputs = ("results [1]/old.json", "results [1]/m/new.json", "build/a.o", "src/__pycache__/a.pyc")
    write(root, dict.fromkeys([*outputs, "venv/pyvenv.cfg", "venv/lib/a.py"], "x"))
    assert not repo.is_dirty
    write(root, {"src/new.py": ""})
    assert repo.is_dirty
