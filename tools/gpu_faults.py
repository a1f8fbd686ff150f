"""On a real GPU: does a faulty kernel cost one case, and no more? Takes about 20 s.

python -m tools.gpu_faults
"""

import json
import sys
from tempfile import TemporaryDirectory

from tests.support.projects import ScratchProject

SOURCE = """\
extern "C" __global__ void copy(TYPE* out, const TYPE* x, const TYPE* y, float scalar, long long count) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i];
  if (i > 0) return;
#if defined(WILD)
  out[1LL << 44] = 1;
#elif defined(OVERRUN)
  out[count] = 1;
#elif defined(SLOW)
  // About five seconds. It ends by itself, so the card recovers even if nothing can stop it.
  const long long start = clock64();
  while (clock64() - start < 10000000000LL) {}
#endif
}
"""
GREEDY = """\
def kernel(context):
    context.workspace(2 * context.device.memory_bytes)
"""
COPY = {"kernel": "copy.hip", "entry": "copy", "memory": {"bytes": "1MiB"}}
# Each fault's settings, the statuses that describe it, and a word that its reason must hold.
FAULTS = {
    "far_out_of_bounds": (COPY | {"fork": {"WILD": [1]}}, ("crashed",), ""),
    "just_out_of_bounds": (COPY | {"fork": {"OVERRUN": [1]}}, ("wrong", "crashed"), ""),
    "outlasts_its_timeout": (COPY | {"fork": {"SLOW": [1]}, "timeout": 2}, ("timeout",), "timeout"),
    "too_much_memory": ({"kernel": "greedy.py:kernel", "memory": COPY["memory"]}, ("crashed",), "memory"),
}


def suite():
    benchmarks = [{"name": "before", **COPY}]
    for name, (settings, _, _) in FAULTS.items():
        benchmarks += [{"name": name, **settings}, {"name": f"after_{name}", **COPY}]
    return json.dumps({"backends": ["hip", "cuda"], "benchmarks": benchmarks})


def main():
    with TemporaryDirectory() as folder:
        project = ScratchProject(folder, suite())
        project.commit(files={"copy.hip": SOURCE, "greedy.py": GREEDY})
        result = project.gpubench("run", "--rounds=1", "--json")
    if not result.stdout:
        sys.exit(result.stderr)
    (outcome,) = json.loads(result.stdout)["commits"]
    print(outcome["device"])
    misses = 0
    for case in outcome["cases"]:
        name = case["case"].partition("/")[0]
        _, statuses, word = FAULTS.get(name, (None, ("ok",), ""))
        is_right = case["status"] in statuses and word in (case["reason"] or "")
        misses += not is_right
        detail = case["reason"] or f"{case['time_s'] * 1e6:.2f} µs"
        print(f"{'as expected' if is_right else 'UNEXPECTED':12} {name:27} {case['status']:8} {detail}")
    sys.exit(misses > 0 or len(outcome["cases"]) != 2 * len(FAULTS) + 1)


if __name__ == "__main__":
    main()
