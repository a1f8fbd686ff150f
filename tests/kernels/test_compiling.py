import pytest

from gpubench.kernels.compiling import Source, compile_source


class CountingCompiler:
    version = "counting 1"
    calls = 0

    def compile(self, source, name, architecture, include):
        self.calls += 1
        return f"binary {self.calls}".encode()


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    compiler = CountingCompiler()

    def in_checkout(name, deep="1", macros=None, architecture="sm_90", line='#include "near.h"'):
        (tmp_path / name / "kernels").mkdir(parents=True)
        (tmp_path / name / "kernels/k.hip").write_text(line)
        (tmp_path / name / "kernels/near.h").write_text('#include "near.h"\n # include <deep.h>')
        (tmp_path / name / "deep.h").write_text(deep)
        source = Source.of(tmp_path / name / "kernels/k.hip", macros or {}, (tmp_path / name,))
        return compile_source(compiler, architecture, source)

    return in_checkout


def test_commits_with_the_same_code_share_a_compilation(build):
    assert build("base") == build("head")


@pytest.mark.parametrize("change", [{"deep": "2"}, {"macros": {"TILE": 2}}, {"architecture": "gfx942"}])
def test_a_nested_header_a_macro_or_the_card_compiles_again(build, change):
    assert build("base") != build("head", **change)


def test_an_include_straight_after_a_byte_order_mark_is_followed(build):
    line = '\ufeff#include "near.h"'
    assert build("base", line=line) != build("head", line=line, deep="2")


def test_a_header_named_by_a_macro_is_never_cached(build):
    assert build("base", line="#include HEADER") != build("head", line="#include HEADER")


def test_a_linked_header_takes_its_includes_from_beside_the_link(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "sub").mkdir()
    (tmp_path / "k.hip").write_text('#include "sub/link.h"')
    (tmp_path / "real.h").write_text('#include "sibling.h"')
    (tmp_path / "sub/link.h").symlink_to("../real.h")
    compiler = CountingCompiler()
    for text in "121":
        (tmp_path / "sub/sibling.h").write_text(text)
        compile_source(compiler, "sm_90", Source.of(tmp_path / "k.hip", {}))
    assert compiler.calls == 2
