"""Listing, previewing and downloading artifacts in a real browser."""

import pytest
from playwright.sync_api import expect

PICTURE = b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><script>document.title="ran"</script></svg>'
REPORT = b"""<h1>Report</h1><ul></ul><script>
const tries = {
  cookie: () => document.cookie,
  storage: () => localStorage.length,
  parent: () => parent.location.href,
  fetch: () => fetch("/"),
};
(async () => {
  for (const [name, attempt] of Object.entries(tries)) {
    const result = await Promise.resolve().then(attempt).then(() => "open", () => "shut");
    document.querySelector("ul").append(`${name} ${result}, `);
  }
  document.querySelector("ul").append(`sees ${location.pathname}${document.referrer}`);
})();
</script>"""
FILES = {
    "report.html": REPORT,
    "plot.svg": PICTURE,
    "scores.csv": '\ufeffname,score\r\n"<b>Zoë, A.</b>",3\r\n'.encode(),
    "notes.txt": b"<script>throw 1</script>",
    "model.bin": b"\0\1" * 1_500_000,
}


@pytest.fixture(scope="module")
def run(seeder):
    made = seeder.run("files", seeder.version({"name": "train", "script": "true"}))
    instance = seeder.instance(made, "train")
    for name, content in FILES.items():
        seeder.artifact(instance, name, content)
    seeder.artifact(instance, "foreign.txt", b"of another namespace", namespace="other")
    seeder.commit()
    return made.name


@pytest.fixture
def show(window, ui, run):
    def follow(name):
        window.goto(f"{ui}run?run={run}")
        window.get_by_role("link", name="Artifacts").click()
        expect(window.locator("#artifacts td:first-child")).to_have_text(sorted(FILES))
        window.get_by_role("link", name=name).click()

    return follow


def test_tables_text_and_images_are_shown_and_stay_data(page, show):
    show("scores.csv")
    expect(page.locator("#preview").locator("th, td")).to_have_text(["name", "score", "<b>Zoë, A.</b>", "3"])
    show("notes.txt")
    expect(page.locator("#preview pre")).to_have_text("<script>throw 1</script>")
    show("plot.svg")
    expect(page.locator("#preview img")).to_have_js_property("naturalWidth", 40)
    answer = page.request.get(page.locator("#preview img").evaluate("image => image.src"))
    assert answer.headers["content-security-policy"].startswith("sandbox;")


def test_any_file_can_be_downloaded(page, show):
    show("model.bin")
    expect(page.locator("#preview")).to_contain_text("This is not text")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download").click()
    assert (started.value.suggested_filename, started.value.path().read_bytes()) == ("model.bin", FILES["model.bin"])


def test_a_report_runs_its_scripts_and_reaches_nothing_of_the_viewers(window, show):
    show("report.html")
    found = window.frame_locator("iframe").locator("ul")
    expect(found).to_have_text("cookie shut, storage shut, parent shut, fetch shut, sees /sandbox")
