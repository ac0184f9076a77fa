"""The API server checks nothing inside a condition on assets, so any JSON may arrive there."""

from functools import reduce

import pytest
from pydantic import ValidationError

from dagwright.resources.dag import Assets


@pytest.mark.parametrize("part", [None, 5, {"all": "ab"}, reduce(lambda inner, _: {"x": inner}, range(20_000), {})])
def test_what_is_no_condition_is_refused(part):
    with pytest.raises(ValidationError) as refusal:
        Assets.model_validate({"all": [part]})
    assert "must be" in refusal.value.errors()[0]["msg"]
