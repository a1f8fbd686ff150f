from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.formats.yaml_loading import dump_yaml, load_document, load_documents
from gpubench.model.errors import InputError


def bomb(template):
    levels = (f"l{n}: &l{n} " + template.format(", ".join([f"*l{n - 1}"] * 9)) for n in range(1, 12))
    return "l0: &l0 {a: 1}\n" + "\n".join(levels)


def test_scalars_follow_yaml_1_2():
    data = load_document("[1e-3, N, off, 010, 0x10, 1_000, 2024-01-02, 1:30, True, ~]", "f").data
    assert data == [0.001, "N", "off", 10, 16, 1000, "2024-01-02", "1:30", True, None]


def test_an_error_has_the_place_and_path_of_its_value():
    document = load_document("a: &a {b: [1, 2]}\nc:\n  <<: *a\n", "f")
    assert str(document.error(("c", "b", 1), "wrong")) == "f:1:15: c.b[1]: wrong"
    assert str(document.error(("c", "missing"), "wrong")) == "f:2:1: c: wrong"


def test_a_repeated_key_is_refused_unless_it_is_allowed():
    with pytest.raises(InputError, match="f:2:1: the key 'a' is repeated from line 1"):
        load_document("a: 1\na: 2", "f")
    assert load_document("a: 1\na: 2", "f", allow_repeated_keys=True).data == {"a": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bomb("[{}]"), "more than 1,000,000 values"),
        (bomb("{{<<: [{}]}}"), "more than 1,000,000 values"),
        ("[" * 100 + "]" * 100, "nested more than 64"),
        ("[" * 100_000, "f:1:"),
        ("l0: &l0 []\n" + "".join(f"l{n}: &l{n} [*l{n - 1}]\n" for n in range(1, 99)), "nested more than 64"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: !!python/name:len", "could not determine a constructor"),
        ("a: !!int x", "does not fit"),
        ("a:\n\tb: 1", "f:2:1: .*spaces, not tabs"),
        ("a: 1\nb:\xa02\nc: 3", "no-break space at f:2"),
        ("a: 1\nb: \x01", "f:2: control characters"),
        ("a: 1\n---\nb: 2", "f:3:1: a second document"),
        ("# nothing", "empty"),
    ],
    ids=range(13),
)
def test_a_bad_text_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        load_document(text, "f")


@given(st.text("ab1.e-:,[]{}&*!<'\"#|>?\n \t", max_size=30))
def test_any_text_loads_or_is_an_input_error(text):
    with suppress(InputError):
        assert all(document.data is not None for document in load_documents(text, "f"))


@given(
    st.lists(
        st.text("01e.-xNofu_l~: ", max_size=5) | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False)
    )
)
def test_what_is_dumped_loads_the_same(values):
    assert repr(load_document(dump_yaml(values), "f").data) == repr(values)
