"""A pod recognises `| safe` without Jinja, and must never trust a value that Jinja would not call safe."""

import pytest
from jinja2 import Environment, nodes

from dagwright.sdk.injection import TemplateValue


@pytest.mark.parametrize(
    "template",
    [
        "{{ a | safe }}",
        "{{- a.b['c']|safe -}}",
        "{{ f(g(a), b=[1, {'c': 2}]) | safe }}",
        "{{ a | replace(')', '(') | upper | safe() }}",
        "{{ (a or b) | safe }}",
        "{{ 'it\\'s' | safe }}",
        "{{ -a | safe }}",
        "{{ (f(a) | safe) }}",
        "{{ (a, b | safe) }}",
        "{{ [a | safe] }}",
        "{{ a }}",
        "{{ a | safe | upper }}",
        "{{ a | safer }}",
        "{{ a.safe }}",
        "{{ a or b | safe }}",
        "{{ a or(b) | safe }}",
        "{{ (a)or(b) | safe }}",
        "{{ 'a'if(b)else(c) | safe }}",
        "{{ a ~ b | safe }}",
        "{{ a - b | safe }}",
        "{{ not(a) | safe }}",
        "{{ a if b else c | safe }}",
        "{{ f(a | safe) }}",
        "{{ a ~ ' | safe' }}",
        "{{ f('(') ~ g(')') | safe }}",
    ],
)
def test_safe_is_recognised_as_jinja_reads_it(template):
    [expression] = Environment().parse(template).body[0].nodes
    is_safe = isinstance(expression, nodes.Filter) and expression.name == "safe"
    assert TemplateValue(template, "").is_marked_safe == is_safe
