"""The example's health check, in the version of Lua that Argo CD has."""

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from tests.support.machine import ROOT


@pytest.mark.parametrize(
    ("observed", "holding", "spec", "expected"),
    [
        (2, ["Ready"], {}, "Healthy"),
        (1, ["Ready"], {}, "Progressing"),
        (2, ["Reconciling"], {}, "Progressing"),
        (2, ["Stalled"], {"suspend": True}, "Degraded"),
        (2, ["Finished"], {}, "Degraded"),
        (2, ["Ready"], {"suspend": True}, "Suspended"),
        (2, ["Ready", "Finished"], {"suspend": True}, "Healthy"),
    ],
)
def test_it_follows_the_conditions(observed, holding, spec, expected):
    settings = yaml.safe_load((ROOT / "examples/gitops/argocd/health.yaml").read_text())["data"]
    script = yaml.safe_load(settings["resource.customizations"])["dagwright.dev/*"]["health.lua"]
    conditions = [{"type": name, "status": "True", "message": "why"} for name in holding]
    status = {"observedGeneration": observed, "conditions": conditions}
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from({"metadata": {"generation": 2}, "spec": spec, "status": status}, recursive=True)
    assert lua.execute(script).status == expected
