import pickle

import pytest

from gpubench.model.trace import Operation, Trace, same_launches

ONE, OTHER = Trace((Operation("k", code="a"),)), Trace((Operation("k", code="b"),))
PARTIAL = Trace(ONE.operations, ("no arguments",))
UNCAPTURED = Trace((), ("it waits for the device",))


def test_the_digest_covers_operations_and_gaps_but_not_the_binaries_kept():
    assert len({ONE.digest, OTHER.digest, PARTIAL.digest}) == 3
    assert Trace(ONE.operations, binaries={"a": b"..."}).digest == ONE.digest


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([ONE, ONE], [ONE], True),
        ([ONE], [OTHER], False),
        ([PARTIAL], [OTHER], False),
        ([ONE], [ONE, OTHER], False),
        ([ONE, OTHER], [ONE, OTHER], None),
        ([PARTIAL], [PARTIAL], None),
        ([ONE], [Trace((Operation("k"),), ("no code",))], None),
        ([ONE], [Trace((Operation("k", registers=8),), ("no code",))], False),
        ([UNCAPTURED], [ONE], None),
        ([ONE, None], [ONE], None),
        ([None], [None], None),
        ([], [ONE], None),
    ],
)
def test_only_complete_and_steady_traces_are_the_same(before, after, expected):
    assert same_launches(before, after) is expected


def test_the_digest_is_the_same_in_the_process_that_receives_a_trace():
    assert pickle.loads(pickle.dumps(Trace(ONE.operations))).digest == ONE.digest
