"""The SDK has enums of its own, since it runs where the models cannot be imported."""

import pytest

from dagwright.resources.status import State
from dagwright.resources.task import TriggerRule
from dagwright.sdk import states


@pytest.mark.parametrize(("own", "model"), [(states.State, State), (states.TriggerRule, TriggerRule)])
def test_they_have_the_members_of_the_models(own, model):
    assert {each.name: each.value for each in own} == {each.name: each.value for each in model}
