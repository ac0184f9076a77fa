"""Schemathesis against the chart's server: every answer is one that the description allows, and none is a crash."""

import re
import sys
from pathlib import Path

from dagwright.api.catalog import OPERATIONS
from tests.support.machine import run
from tests.support.server import token_with_role

TASK = {"name": "step", "image": "busybox:1.36", "expand": {"n": [1]}, "script": 'echo hi; echo 1 > "$DAG_RETURN"'}
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,"
    "negative_data_rejection,unsupported_method,ignored_auth"
)


def test_the_api_keeps_to_its_description(installed, tenant, server_url, tmp_path):
    tenant.dag("known", TASK, schedule={"cron": "@yearly", "start": "2099-01-01"}, extraParams=True)
    tenant.finished(tenant.trigger("known", "known"))
    tenant.dag("known", {"name": "step", "empty": True}, schedule={"cron": "@yearly", "start": "2099-01-01"})
    token = token_with_role(tenant, f"{installed.name}-editor", "editor")
    (config := tmp_path / "schemathesis.toml").write_text(
        f"""
        [parameters]
        "path.namespace" = "{tenant.namespace}"
        "path.dag" = "known"
        "path.run" = "known"
        """
    )
    done = run(
        *(Path(sys.executable).with_name("st"), "--config-file", config, "--no-color", "run"),
        *(f"{server_url}/api/v1/openapi.json", "--url", server_url, "--header", f"Authorization: Bearer {token}"),
        *("--checks", CHECKS, "--phases", "fuzzing", "--mode", "all", "--max-examples", 8, "--seed", 1),
        *("--generation-database", "none", "--suppress-health-check", "all", "--request-timeout", 60),
        # It would wait for a pod that sends to a connection which does not exist.
        *("--exclude-operation-id", "sendTestMessage"),
    )
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) == len(OPERATIONS) - 1
