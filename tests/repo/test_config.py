import pytest

from gpubench.model.errors import InputError
from gpubench.repo import Config


def loaded(folder, text):
    (folder / "asv.conf.json").write_bytes(text.encode())
    return Config.find(folder)


def test_asvs_comments_a_bom_and_windows_line_ends_are_read(tmp_path):
    config = loaded(
        tmp_path, '\ufeff{\r\n// Ours\r\n"results_dir": ".asv/résultats", "branches": ["a", null],\r\n}'
    )
    assert (config.results_dir, config.branches) == (tmp_path / ".asv/résultats", ("a", "HEAD"))


def test_missing_keys_have_asvs_defaults(tmp_path):
    config = loaded(tmp_path, '{"repo": "https://example.org/a.git", "show_commit_url": "#"}')
    assert (config.repo_dir, config.suite_path) == (tmp_path, tmp_path / "benchmarks/suite.yaml")
    assert (config.results_dir, config.commit_url) == (tmp_path / "results", None)


def test_the_search_goes_up_but_not_out_of_the_repository(tmp_path):
    loaded(tmp_path, "{}")
    (tmp_path / "inner/src").mkdir(parents=True)
    assert Config.find(tmp_path / "inner/src").root == tmp_path
    (tmp_path / "inner/.git").mkdir()
    with pytest.raises(InputError, match="gpubench init"):
        Config.find(tmp_path / "inner/src")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{\n"repo" "."}', "line 2"),
        ("", "must be JSON"),
        ("[]", "one object"),
        ('{"branches": "main"}', "\"branches\" is 'main'"),
        ('{"results_dir": 3}', '"results_dir" is 3'),
        ('{"repo": ".", "repo": ".."}', "Duplicate key"),
        pytest.param("[" * 5000, "must be JSON", id="deep"),
        pytest.param(" " * 70_000, "larger than", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint) as error:
        loaded(tmp_path, text)
    assert "asv.conf.json" in str(error.value)
