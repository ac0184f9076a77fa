"""The lists and a Dag's tabs, over local history."""

import json
import re
from datetime import UTC, datetime

import pytest
import requests
from playwright.sync_api import expect

from dagwright.core.records import AssetEvent
from dagwright.resources.status import Phase
from dagwright.ui.markdown import as_html
from dagwright.ui.spec_changes import changes
from dagwright.ui.wording import as_json
from tests.ui.sample import MARKUP

TASK = {"name": "load", "script": "true", "outlets": [MARKUP], "docs": f"*Loads* {MARKUP}"}


@pytest.fixture(scope="module")
def versions(seeder):
    """In a namespace of its own, so that the other tests' lists stay as they are."""
    spec = {"dagId": "Berlin_Sales", "tags": [MARKUP], "docs": f"# Title\n\n{MARKUP}"}
    spec["schedule"] = {"cron": "@daily", "timeZone": "Europe/Berlin"}
    old, new = (seeder.version(TASK, source={"file": "f.py", "text": text}, **spec) for text in ("a = 1", MARKUP))
    where = {"namespace": "shop", "created_at": 1772366400}
    for name, version in (("before", old), ("march", new)):
        date = datetime(2026, 2, 28, 23, tzinfo=UTC)
        run = seeder.run("berlin", version, name=name, logical_date=date, requested_by="ann", **where)
        seeder.attempt(seeder.instance(run, "load"))
    failure = {"reason": "InvalidParams", "message": "no such param", "logical_date": None}
    seeder.run("berlin", None, Phase.FAILED, name="early", **failure, **where)
    seeder.save(AssetEvent(10**6, "shop", MARKUP, "Berlin_Sales", "march", "load", -1, 5.0, {"note": MARKUP}))
    seeder.commit()
    return old, new


@pytest.fixture
def shop(ui, versions):
    return f"{ui}ns/shop/"


def test_each_page_says_what_happened_and_keeps_markup_as_text(shop, versions):
    for path, query, wanted in (
        ("", {"tag": MARKUP}, ["@daily"]),
        ("", {"state": "suspended"}, ["No Dag matches"]),
        ("runs", {"dag": "Berlin_Sales", "phase": "Failed"}, ["InvalidParams", "no such param", "Never"]),
        ("runs", {"dag": "erl"}, ["2026-03-01 00:00:00 CET", "by ann"]),
        ("runs", {"search": MARKUP}, ["No Dag has"]),
        ("run", {"run": "march"}, ["2026-03-01 00:00:00 CET"]),
        ("dag", {"dag": "berlin"}, ["03-01 00:00", "early: Failed"]),
        ("dag/graph", {"dag": "berlin"}, ["load</text>"]),
        ("dag/durations", {"dag": "berlin"}, ["march: Success, 4.0s"]),
        ("dag/docs", {"dag": "berlin"}, ["<h1>Title</h1>", "<em>Loads</em>"]),
        ("dag/source", {"dag": "berlin"}, ["&lt;img src=x"]),
        ("dag/source", {"dag": "berlin", "yaml": 1}, ["kind: Dag"]),
        ("dag/source", {"dag": "berlin", "version": versions[0]}, ["a = 1", "earlier version"]),
        ("dag/versions", {"dag": "berlin"}, [f"Changes from {versions[0][:8]}"]),
        ("dag/changes", {"dag": "berlin", "old": versions[0]}, ["<del>- a = 1</del>", "1 part changed"]),
        ("dag/backfills", {"dag": "berlin"}, ["local history has none"]),
        ("assets", {}, ["Dag berlin"]),
        ("asset", {"asset": MARKUP}, ["run=march&amp;task=load"]),
    ):
        answer = requests.get(shop + path, query, timeout=60)
        assert (answer.status_code, [text for text in wanted if text not in answer.text]) == (200, []), (path, query)
        assert "<img src=x" not in answer.text, path


def test_the_chosen_zone_is_remembered_and_leaves_logical_dates_alone(page, shop):
    page.goto(f"{shop}runs")
    page.get_by_label("Times are in").select_option("Asia/Tokyo")
    page.goto(f"{shop}run/details?run=march")
    expect(page.locator("#details")).to_contain_text("2026-03-01 21:00:00 GMT+9")
    expect(page.locator("#facts")).to_contain_text("2026-03-01 00:00:00 CET")
    page.get_by_label("Times are in").select_option("UTC")
    expect(page.locator("#details")).to_contain_text("2026-03-01 12:00:00 UTC")


def test_the_form_keeps_lines_and_what_was_typed(page, ui):
    page.goto(f"{ui}trigger?dag=sales")
    page.get_by_label("remark").fill("one\ntwo")
    page.get_by_label("limit").fill('"five"')
    page.get_by_label("Run name").fill("a..b")
    with page.expect_navigation():
        page.get_by_label("limit").evaluate("field => field.form.requestSubmit()")
    expect(page.get_by_label("limit")).to_have_accessible_description(re.compile("not a number"))
    expect(page.get_by_label("Run name")).to_have_accessible_description(re.compile("cannot be a name"))
    page.goto(ui)
    for _ in range(2):
        page.go_back()
        expect(page.get_by_label("remark")).to_have_value("one\ntwo")


@pytest.mark.parametrize(
    "text", ["[a](javascript:alert(1))", "[a](data:text/html,x)", "[a](../dag/act)", "<script>x</script>", "|a|\n|:-|"]
)
def test_markdown_has_no_script_style_or_unsafe_link(text):
    assert not re.search("<script|href=|style=", as_html(text))


def test_an_image_becomes_a_link():
    assert re.fullmatch(r'<p><a href="https://a/b" rel="noopener[^>]*>c</a></p>\n', as_html("![c](https://a/b)"))


@pytest.mark.parametrize(
    "text", [f"[a]: http://x/{'&' * 5000}\n\n{'[a] ' * 1250}", f"{'|a' * 250}\n{'|-' * 250}\n" + "a\n" * 250]
)
def test_markdown_that_would_grow_out_of_proportion_is_not_rendered(text):
    assert as_html(text) is None


def test_a_deep_value_is_not_indented():
    assert as_json(json.loads(deep := "[" * 90 + "1, 2" + "]" * 90), 2) == deep
    assert as_json([1], 2) == "[\n  1\n]"


def test_lines_that_are_slow_to_match_are_shown_as_replaced():
    old, new = ({"tasks": [], "files": {"f": text}} for text in ("a\nb\n" * 2500, "x\n" + "a\n" * 190))
    [change], _ = changes(old, new, 0)
    assert {sign for sign, _ in change.lines} == {"-"}


def test_scattered_edits_in_a_repetitive_file_are_shown_as_such():
    block = "BashOperator(\n  task_id='t{}',\n  retries={},\n  dag=dag,\n)\n\n"
    texts = ("".join(block.format(n, 1 + (edited and n % 20 == 0)) for n in range(200)) for edited in (False, True))
    [change], _ = changes(*({"tasks": [], "files": {"f": text}} for text in texts), 0)
    assert 10 <= sum(sign == "+" for sign, _ in change.lines) <= 50


def test_a_change_shows_only_the_lines_around_it():
    lines = [f"line {number}" for number in range(5000)]
    old, new = ({"tasks": [], "files": {"f": "\n".join(each)}} for each in (lines, [*lines[:99], "x", *lines[100:]]))
    [change], _ = changes(old, new, 0)
    assert [line for line in change.lines if line[0] != " "] == [("…", "line 97"), ("-", "line 99"), ("+", "x")]
