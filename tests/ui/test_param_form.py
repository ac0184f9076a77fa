import pytest

from dagwright.resources.dag import DagSpec
from dagwright.ui.param_form import fields_of, read_params


def spec_with(param, **more):
    return DagSpec.model_validate({"tasks": [{"name": "a", "empty": True}], "params": {"p": param}, **more})


@pytest.mark.parametrize(
    ("param", "control", "typed", "value"),
    [
        ({"default": "a"}, "line", "007", "007"),
        ({"default": "a"}, "line", "", ""),
        ({}, "line", "true", "true"),
        ({"default": "a\nb"}, "text", "a\r\nc", "a\nc"),
        ({"schema": {"type": "string", "format": "date"}}, "date", "2026-03-01", "2026-03-01"),
        ({"default": 1}, "number", "2.5", 2.5),
        ({"schema": {"type": "integer"}}, "number", str(2**63 + 1), str(2**63 + 1)),
        ({"optional": True, "schema": {"type": ["integer", "null"]}}, "number", "007", 7),
        ({"optional": True}, "any", "some words", "some words"),
        ({"optional": True}, "any", "5", 5),
        ({"default": True}, "choice", "false", False),
        ({"default": 1, "schema": {"enum": [1, "1", None]}}, "choice", '"1"', "1"),
        ({"default": None}, "any", '{"a": [1]}', {"a": [1]}),
        ({"default": "a", "schema": {"type": ["string", "null"]}}, "line", "", None),
    ],
)
def test_a_param_gets_a_fitting_control_and_keeps_its_type(param, control, typed, value):
    spec = spec_with(param)
    assert fields_of(spec)[0].control == control
    assert read_params(spec, {"param.p": typed}) == ({"p": value}, {})


@pytest.mark.parametrize("default", ["a", "a\nb", "a\r\nb", "a\rb", 1.5, False, None, ["é"], {"a": {"b": 1}}])
def test_an_untouched_field_leaves_the_default_to_the_dag(default):
    spec = spec_with({"default": default})
    as_a_browser_sends_it = "\r\n".join(fields_of(spec)[0].initial.splitlines())
    assert read_params(spec, {"param.p": as_a_browser_sends_it}) == ({}, {})


@pytest.mark.parametrize(
    ("param", "form", "key", "complaint"),
    [
        ({}, {"param.p": ""}, "param.p", "requires"),
        ({"default": 1}, {"param.p": ""}, "param.p", "needs a value"),
        ({"default": 1}, {"param.p": "one"}, "param.p", "not a number"),
        ({"default": 1}, {"param.p": "NaN"}, "param.p", "not a number"),
        ({"default": 1}, {"param.p": '"five"'}, "param.p", "not a number"),
        ({"default": 1}, {"param.p": "9" * 30}, "param.p", "too large"),
        ({"default": 1}, {"param.p": "9" * 5000}, "param.p", "digits at most"),
        ({"default": []}, {"param.p": f"[{2**70}]"}, "param.p", "past 64 bits"),
        ({"default": []}, {"param.p": "[a]"}, "param.p", "double quotes"),
        ({"default": 1}, {"param.p": "1e999"}, "param.p", "cannot hold"),
        ({"default": []}, {"param.p": "[" * 100_000}, "param.p", "JSON"),
        ({"default": 1}, {"extra": "[]"}, "extra", "object"),
    ],
)
def test_a_wrong_value_is_explained_at_its_field(param, form, key, complaint):
    _, complaints = read_params(spec_with(param), form)
    assert list(complaints) == [key]
    assert complaint in complaints[key]


def test_extra_params_join_the_declared_ones():
    spec = spec_with({"default": 1}, extraParams=True)
    assert read_params(spec, {"param.p": "2", "extra": '{"q": "x"}'}) == ({"p": 2, "q": "x"}, {})


def test_an_optional_choice_starts_at_null():
    params = {"tier": {"optional": True, "schema": {"type": "string", "enum": ["gold"]}}}
    spec = DagSpec.model_validate({"tasks": [{"name": "a", "empty": True}], "params": params})
    [field] = fields_of(spec)
    assert (field.initial, list(field.choices)) == ("null", ["null", '"gold"'])
    assert read_params(spec, {field.key: "null"}) == ({}, {})
