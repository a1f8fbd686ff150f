from dataclasses import replace

from gpubench.model.case import Case, KernelRef
from gpubench.model.problems import Memory
from gpubench.model.results import Measurement, Round
from gpubench.workflows.run.homes import assign
from tests.support.fake_device.fake_device import list_devices
from tests.support.runs import Notices

CARDS = {name: replace(list_devices()[0], uuid=name) for name in "wxyz"}
CASES = {name: Case(name, Memory("copy", 1024), KernelRef("memcpy")) for name in "abcd"}


def commit(**card_of):
    rounds = {CASES[name].id: (Round((1.0,), "m", notes={"card": card}),) for name, card in card_of.items()}
    return {case: Measurement(case, None, "ok", rounds=one) for case, one in rounds.items()}


def cards_for(cases, cards, history):
    notices = Notices()
    card_of = assign([CASES[name] for name in cases], [CARDS[name] for name in cards], history, notices)
    return "".join(card_of[CASES[name].id].uuid for name in cases), " ".join(notices.said)


def test_a_new_history_is_dealt_evenly():
    assert cards_for("abcd", "wx", []) == ("wxwx", "")


def test_cases_stay_when_others_come_and_go():
    assert cards_for("acd", "wx", [commit(b="w", c="x", d="w")]) == ("wxw", "")


def test_cases_stay_when_a_card_is_added_and_new_ones_go_to_it():
    assert cards_for("abc", "zwx", [commit(a="w", b="x")]) == ("wxz", "")


def test_a_case_is_found_in_an_older_commit_if_the_last_lacks_it():
    assert cards_for("ab", "wx", [commit(b="w"), commit(a="x")]) == ("xw", "")


def test_one_run_on_another_card_does_not_move_a_case_for_good():
    usual = commit(a="w", b="x")
    assert cards_for("ab", "wx", [commit(a="w", b="w"), usual, usual]) == ("wx", "")


def test_only_the_cases_of_a_missing_card_move_and_the_user_is_told():
    cards, notice = cards_for("abc", "wy", [commit(a="w", b="x", c="y")])

    assert (cards[0], cards[2]) == ("w", "y")
    assert "1 of 3 cases, such as b/" in notice and "(x)" in notice


def test_cards_that_history_leaves_idle_are_named_with_the_way_out():
    cards, notice = cards_for("ab", "wx", [commit(a="w", b="w")])

    assert cards == "ww"
    assert "1 of 2 cards stay idle" in notice and "--machine" in notice


def test_a_long_history_is_not_read_to_its_end():
    history = iter([commit(a="w")] * 100)
    cards_for("a", "w", history)
    assert len(list(history)) > 80
