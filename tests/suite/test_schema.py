import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from gpubench.formats.yaml_loading import load_document
from gpubench.suite import keys
from gpubench.suite.checking import json_schema
from tests.support.suites import suite_of, write

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/suite.md").read_text()
VALIDATOR = Draft7Validator(json_schema())


def is_valid(text):
    return VALIDATOR.is_valid(load_document(text, "suite").data)


def test_the_published_schema_is_current():
    Draft7Validator.check_schema(json_schema())
    published = json.loads((ROOT / "docs/suite.schema.json").read_text())
    assert published == json_schema(), "run: gpubench list --schema > docs/suite.schema.json"


@pytest.mark.parametrize(
    "path", [ROOT / "benchmarks/suite.yaml", *ROOT.glob("examples/**/suite.yaml")], ids=str
)
def test_the_schema_accepts_the_repositorys_suites(path):
    assert is_valid(path.read_text())


@pytest.mark.parametrize(
    "keys",
    ["kernal: blas", "gemm: {dtype: bf61}", "gemm: {sizes: [[1, 2]]}", "fork: {A: []}", "threshold: 2"],
)
def test_the_schema_rejects_what_loading_rejects(keys):
    assert is_valid("benchmarks: [{name: a}]")
    assert not is_valid(f"benchmarks: [{{name: a, {keys}}}]")


def test_the_manual_names_every_key():
    assert [key for section in keys.SECTIONS.values() for key in section if f"`{key}`" not in MANUAL] == []


@pytest.mark.parametrize("page", ["suite", "workloads"])
def test_the_manuals_suites_load(tmp_path, page):
    write(
        tmp_path, {"kernels/a.hip": "", "gemms.log": "hipblaslt-bench -m 1\n", "shapes.csv": "m,n,k\n1,1,1\n"}
    )
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert suite_of(tmp_path, example).count() > 0
        assert is_valid(example)
