"""Links to the server's pages, in notifications and templates."""

import pytest

from dagwright.resources.notifier import Event
from dagwright.resources.settings import Settings
from tests.engine.world import Act, task

PAGES = "https://dags.example/ns/default"
ALL = [{"connection": "hook", "events": list(Event)}]


@pytest.fixture
def served(world):
    world.settings = Settings.model_validate({"serverUrl": "https://dags.example/"})
    return world


def links(world):
    world.wait(40)
    bodies = world.receivers.bodies()
    assert all(f"\n{body['url']}\n" in body["message"] for body in bodies)
    return {body["event"]: body["url"].removeprefix(PAGES) for body in bodies}


def test_an_alert_links_to_the_task_that_failed_or_asks(served):
    served.acts["a"] = Act(exit=1)
    asking = task("ask", wait={"approval": {"message": "Pay?"}})
    run = served.begin(task("a", expand={"x": [1]}), asking, deadline="20s", notify=ALL)
    served.wait(30)
    served.act(run, "approve", by="ana")
    exact = f"{run}~{served.record(run).id}"
    assert links(served) == {
        "approval": f"/task?run={exact}&task=ask",
        "taskFailed": f"/task?run={exact}&task=a&index=0",
        "late": f"/run?run={exact}",
        "failed": f"/task?run={exact}&task=a&index=0",
    }


def test_without_a_failed_task_it_links_to_the_run_or_the_dag(served):
    served.acts["a"] = Act(9999)
    run = served.run(task("a"), timeout="30s", notify=ALL)
    served.dag(task("a", "absent"), notify=ALL)
    assert links(served) == {"failed": f"/run?run={run}~{served.record(run).id}", "stalled": "/dag?dag=dag"}


def test_a_messages_template_has_the_link(served):
    message = "{{ event.url }} {{ run.url }} {{ dag_run.url }}"
    run = served.run(task("a"), notify=[{"connection": "hook", "events": ["succeeded"], "message": message}])
    served.wait(10)
    assert served.receivers.bodies()[0]["message"].split() == [f"{PAGES}/run?run={run}~{served.record(run).id}"] * 3


def question(world):
    run = world.begin(task("ask", wait={"approval": {"message": "{{ run.url }} {{ dag_run.url }} {{ ti.log_url }}"}}))
    world.wait(5)
    return run, world.instances(run)["ask"].message


def test_a_tasks_templates_have_links(served):
    run, text = question(served)
    exact = f"{run}~{served.record(run).id}"
    assert text.split() == [f"{PAGES}/run?run={exact}"] * 2 + [f"{PAGES}/task?run={exact}&task=ask"]


def test_without_a_server_there_is_only_the_command(world):
    run, text = question(world)
    assert text == f"None None dagwright logs -n default {run} ask"


@pytest.mark.parametrize("url", ["dags.example", "https://", "https://dags.example/?a", "https://a b"])
def test_an_address_that_no_link_can_be_made_from_is_refused(url):
    with pytest.raises(ValueError, match="serverUrl"):
        Settings.model_validate({"serverUrl": url})
