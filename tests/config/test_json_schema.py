import json

import jsonschema
import pytest

from pdfunc.config.examples import examples
from pdfunc.config.json_schema import config_schema
from pdfunc.likelihoods import LIKELIHOODS
from pdfunc.methods import METHODS
from pdfunc.yaml_text import load_yaml, read_yaml
from tests.support import CONFIGS


@pytest.fixture(scope="module")
def validator():
    schema = config_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def config(text):
    return {"methods": {"hessian": {}}} | load_yaml(text)[0]


def test_the_command_prints_the_schema(cli, validator):
    assert json.loads(cli("schema").stdout) == validator.schema


@pytest.mark.parametrize("name", examples())
def test_every_example_is_valid(validator, name):
    validator.validate(examples()[name].content)


def test_a_stored_config_is_valid(validator, fit):
    validator.validate(read_yaml(fit(CONFIGS / "bcdms.yaml").path / "config.yaml")[0])


@pytest.mark.parametrize(
    "text",
    [
        f"methods: [{', '.join(METHODS)}]",
        *(f"methods: {{{name}: , other: {{method: {name}}}}}" for name in METHODS),
        *(f"likelihood: {kind}" for kind in LIKELIHOODS),
        "likelihood: {kind: disjoint, rivals: [[A], [B]]}",
        "methods: {hessian: {tolerance: {delta_chi2: 4}, likelihood: student_t}}",
        "methods: {hessian: {method: replicas, replicas: 1e4}}",
        "data: {sets: a.csv, cuts: x > 0.1}",
        "data: {sets: [a.csv, {path: b.csv, cuts: [x > 0.1]}]}",
        "data: {toy: }",
        "name: 2027",
    ],
)
def test_short_forms_are_valid(validator, text):
    validator.validate(config(text))


@pytest.mark.parametrize(
    "text",
    [
        "sede: 1",
        "methods: {}",
        "methods: [hesian]",
        "methods: {mine: {}}",
        "methods: {hessian: {replicas: 10}}",
        "methods: {mine: {method: replicas, replicas: 1}}",
        "methods: {replicas: {partition_fraction: 2}}",
        "methods: {hessian: {curvature: flat}}",
        "likelihood: cauchy",
        "likelihood: {kind: gaussian, rivals: [[A], [B]]}",
        "data: {toy: {points: many}}",
        "data: {toy: {points: 0}}",
        "data: {sets: [{paht: a.csv}]}",
    ],
)
def test_mistakes_are_not(validator, text):
    assert not validator.is_valid(config(text))
