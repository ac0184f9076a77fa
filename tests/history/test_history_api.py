"""Who gets an answer from the history API."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.server.history_api import add_history_api
from dagwright.server.history_protocol import ROOT, TOKEN_HEADER


@pytest.fixture
async def get(database, seeder):
    async def authorize(token, namespace):
        return token == f"viewer of {namespace}"

    for namespace in ("ours", "theirs"):
        seeder.run("etl", None, namespace=namespace, name=f"run-of-{namespace}")
    seeder.commit()
    app = web.Application()
    add_history_api(app, database, authorize)
    async with TestClient(TestServer(app)) as http:

        async def request(path, arguments="{}", token="viewer of ours"):
            headers = {TOKEN_HEADER: token}
            response = await http.get(f"{ROOT}/{path}", params={"arguments": arguments}, headers=headers)
            return response.status, await response.json()

        yield request


async def test_a_token_opens_only_its_own_namespace(get):
    status, answer = await get("ours/runs")
    assert (status, [run["name"] for run in answer["runs"]]) == (200, ["run-of-ours"])
    assert (await get("theirs/runs"))[0] == 403
    assert (await get("ours/runs", token=""))[0] == 403
    assert (await get("ours/run", json.dumps({"run": "run-of-theirs~2"})))[0] == 404


async def test_a_bad_question_is_refused_with_its_cause(get):
    assert (await get("ours/secrets"))[0] == 404
    for arguments, cause in (("[", "Invalid JSON"), ("[]", "object"), ('{"limit": "x"}', "limit"), ('{"a": 1}', "a:")):
        status, answer = await get("ours/runs", arguments)
        assert (status, cause in answer["message"]) == (400, True)
