"""The pages in a browser, over local history."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

from playwright.sync_api import expect

from dagwright.resources.status import Phase, State
from dagwright.ui.notices import Notice
from tests.ui.sample import LONG_LOG, MARKUP, SECRET, TASKS


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"the Tab key never reaches {target}")


def test_the_keyboard_leads_from_the_first_page_to_each_log_of_a_failure(page, ui):
    page.goto(ui)
    for name in ("Failed runs", "bad", "Read the log of load"):
        tab_to(page, page.get_by_role("link", name=name, exact=True))
        with page.expect_navigation():
            page.keyboard.press("Enter")
    log = page.get_by_role("region", name="Log")
    expect(log).to_have_text(f"the second try\n{MARKUP}")
    expect(page.get_by_text("Local history is read-only")).to_be_visible()
    expect(page.locator("form[method=post]")).to_have_count(0)
    page.get_by_role("link", name="Try 1").press("Enter")
    expect(log).to_have_text("the first try")


def test_the_arrow_keys_move_in_the_grid(page, ui):
    page.goto(f"{ui}dag?dag=sales")
    tab_to(page, page.get_by_role("link", name="busy: Running"))
    for key in ("ArrowRight", *["ArrowDown"] * 5):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_accessible_name("Failed")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{ui}task?run=bad&task=load")


def test_markup_shows_as_text_and_nothing_comes_from_elsewhere(page, ui):
    as_json = json.dumps(MARKUP)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for path, place, text in (
        ("dag?dag=sales", "#heading", MARKUP),
        ("run?run=bad", "#failed-load", MARKUP),
        ("run/details?run=good", "#details", as_json),
        ("task?run=bad&task=load", ".log", MARKUP),
        ("task?run=good&task=extract", "#rendered", MARKUP),
        ("xcoms", "#xcoms", as_json),
        (f"xcom?run=good&task=extract&key={quote(MARKUP)}", "main pre", as_json),
        ("trigger?dag=sales", "main form", MARKUP),
        (f"run?run=good&focus={quote(MARKUP)}", "#graph", MARKUP),
        (f"dag?dag={quote(MARKUP)}", "main", MARKUP),
    ):
        page.goto(ui + path)
        expect(page.locator(place)).to_contain_text(text)
        assert page.locator(".injected, main img").count() == 0, path
        assert SECRET not in page.content()
    assert [url for url in asked if not url.startswith(ui)] == []


def test_groups_open_and_fold_and_mapped_tasks_are_one_node(page, ui):
    page.goto(f"{ui}run?run=good")
    names = page.locator(".node .name:first-of-type")
    expect(names).to_have_text(["extract", "checks", "convert", "load", "report"])
    expect(page.get_by_role("link", name="convert: 3 success")).to_be_visible()
    page.get_by_role("link", name="Open the group checks").click()
    expect(names).to_contain_text(["schema", "volume"])
    page.get_by_role("link", name="Fold the group checks").click()
    expect(names).to_have_count(5)


def test_a_task_outside_the_part_that_is_drawn_can_be_found(page, ui):
    page.goto(f"{ui}run?run=wide")
    expect(page.locator("#graph")).to_contain_text("without 180 other tasks")
    page.keyboard.press("/")
    page.keyboard.type("250\n")
    expect(page.get_by_role("link", name="step-250: success")).to_be_in_viewport()


def test_a_long_log_shows_its_end_and_links_to_the_whole(page, ui):
    page.goto(f"{ui}task?run=good&task=extract")
    expect(page.get_by_text("This is only the log's end.")).to_be_visible()
    assert page.locator(".log").text_content().endswith("line 119999\n")
    whole = page.request.get(
        ui + page.get_by_role("link", name="Whole log as text").get_attribute("href").split("/", 2)[2]
    )
    assert whole.headers["content-type"].startswith("text/plain")
    assert whole.text() == LONG_LOG


def test_an_open_page_follows_the_run_and_keeps_the_focus(page, ui, seeder):
    run = seeder.run("live", seeder.version(*TASKS[:1]), Phase.RUNNING, name="live")
    instance = seeder.instance(run, "extract", State.RUNNING)
    attempt = seeder.attempt(instance, None)
    seeder.commit()
    page.goto(f"{ui}task?run=live&task=extract")
    log = page.get_by_role("region", name="Log")
    expect(log).to_have_attribute("data-empty", "No output yet.")
    log.focus()

    with ThreadPoolExecutor() as elsewhere:
        elsewhere.submit(asyncio.run, seeder.log(attempt, b"written later\n")).result()
    instance.state, instance.message, instance.finished_at = State.UP_FOR_RETRY, "Tries again soon", time.time()
    seeder.save(instance)
    seeder.commit()
    expect(page.locator("#state")).to_have_text("Up for retry")
    expect(page.locator("#why")).to_have_text("Tries again soon")
    expect(log).to_have_text("written later")
    expect(log).to_be_focused()


def test_the_theme_follows_the_system_until_it_is_switched(page, ui):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page.goto(ui)
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert not is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.emulate_media(color_scheme="light")
    assert not is_dark()


def test_a_try_is_listed_with_what_it_ran_as(page, ui, seeder):
    job = {"name": "job", "resource": {"manifest": {"apiVersion": "batch/v1", "kind": "Job"}}}
    seeder.attempt(seeder.instance(seeder.run("jobs", seeder.version(job), name="jobs"), "job"))
    seeder.commit()
    for path, heading in (("run=jobs&task=job", "Resource"), ("run=bad&task=load", "Process")):
        page.goto(f"{ui}task?{path}")
        expect(page.locator("#tries th").last).to_have_text(heading)


def test_a_page_says_when_it_is_out_of_date_and_drops_what_may_no_longer_be_seen(window, ui):
    with window.context.browser.new_page() as page:
        page.clock.install()
        page.goto(f"{ui}task?run=bad&task=load")
        expect(page.locator(".log")).to_contain_text("the second try")
        asked = []
        page.route(
            "**/task?*",
            lambda route: asked.append(route) if "x-dagwright-refresh" in route.request.headers else route.fallback(),
        )

        def next_refresh():
            while not asked:
                page.clock.run_for(1000)
            return asked.pop()

        hung = next_refresh()
        page.clock.run_for(5000)
        expect(page.locator("#offline")).to_be_visible()
        with page.expect_navigation():
            hung.fulfill(status=401)
        expect(page.locator(".log")).to_contain_text("the second try")
        next_refresh().fulfill(status=403)
        expect(page.locator("main")).to_have_text("You may no longer see this page")


def test_a_notice_can_be_dismissed(page, ui):
    sealed = Notice("Refused", failed=True).sealed(urlsplit(ui).path.rstrip("/").encode())
    page.goto(f"{ui}run?run=bad&notice={sealed}")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#notice")).to_have_count(0)
    expect(page).to_have_url(f"{ui}run?run=bad")
