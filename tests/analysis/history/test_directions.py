import pytest

from gpubench.analysis.history.directions import Directions
from gpubench.store.series import StoredCase

KNOWN = {
    "lower": ["seconds", "ms", "µs", "bytes", "MiB", "ms/step", "seconds per frame"],
    "higher": ["world-steps/s", "GB/s", "TFLOP/s", "GFLOPS", "items per second", "fps"],
    None: ["%", "unit", "", "score", "steps", "GB/W"],
}


@pytest.mark.parametrize(("better", "unit"), [(better, unit) for better in KNOWN for unit in KNOWN[better]])
def test_times_and_sizes_fall_rates_rise_and_the_rest_is_not_guessed(better, unit):
    assert Directions().of(StoredCase("a(1)", "a", unit)) == better


def test_a_benchmark_outranks_its_unit():
    directions = Directions(lower=("%",), higher=("hits",))
    assert directions.of(StoredCase("hits", "hits", "%")) == "higher"
    assert directions.of(StoredCase("misses", "misses", "%")) == "lower"
