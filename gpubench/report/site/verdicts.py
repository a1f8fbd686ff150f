"""What the Compare page takes from the verdict rule. It may compare any two commits, so it has to compute.

Each verdict that needs no arithmetic is asked of the rule here, and looked up there. For the rest,
scripts/core/verdicts.js repeats `rule.unpaired_estimate` with these constants; a test holds it to that.
"""

from dataclasses import replace
from typing import Any, get_args

from gpubench.analysis.comparison import rule
from gpubench.analysis.comparison.verdicts import Evidence
from gpubench.model.outcomes.comparison import WORST_FIRST
from gpubench.model.results import Measurement, Round, Status
from gpubench.report.comparison.words import REASONS
from gpubench.store.series import PointContext

_DECIDING_CODES = ("dropped", "unstable_names")


def standing(side: PointContext | Measurement) -> str:
    """All that the rule asks of one side before it looks at times."""
    return side.code if side.code in _DECIDING_CODES else "mishap" if side.mishap else side.status


def rule_for_page() -> dict[str, Any]:
    timed = Measurement("", None, "ok", rounds=(Round((1.0,), ""),))
    examples = [
        timed,
        replace(timed, mishap="crashed"),
        *(Measurement("", None, status) for status in get_args(Status) if status != "ok"),
        *(Measurement("", None, "absent", code=code) for code in _DECIDING_CODES),
    ]
    sides = {standing(one): one for one in examples} | {"none": None}
    return {
        "obstacles": {
            f"{was} {now}": Evidence("", base, head, 0).obstacle
            for was, base in sides.items()
            for now, head in sides.items()
        },
        "reasons": {why: text.format(unit="rounds") for why, text in REASONS.items()},
        "worstFirst": WORST_FIRST,
        "falseAlarmRate": rule.FALSE_ALARM_RATE,
        "modeGap": rule.OF_STORED.gap,
        "modeChance": rule.OF_STORED.chance,
        "unluckyPair": rule.OF_STORED.unlucky,
        "widest": rule.WIDEST,
        "widestAroundOne": rule.WIDEST_AROUND_ONE,
        "larger": rule.LARGER,
        "largerBytes": rule.LARGER_BYTES,
    }
