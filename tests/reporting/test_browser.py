"""The report in a real Chromium."""

import pytest

from autoprompt import load_result, load_table, report
from scripts.screenshot import chromium
from tests.support.reports import EDIT, KINDS, MARKUP, add_styles_and_markup
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def browser(runs):
    for kind in KINDS:
        runs[kind]  # before Playwright takes this thread's event loop
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page asks for anything, or writes to the console."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(20_000)
    opened, requests, complaints = [], [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(str(error.error)))

    def open_report(run, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        opened.append((run / "report.html").as_uri())
        page.goto(opened[-1])
        return page

    yield open_report
    context.close()
    assert (requests, complaints) == (opened, [])


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.wait_for_function("() => !document.querySelector('.sample:not(:has(.body))')")


def gains(page):
    return [float(text.replace("−", "-")) for text in page.locator("#rows .gain").all_inner_texts()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_opens_with_its_verdict_and_fits_a_phone(visit, runs, kind):
    page = visit(runs[kind], width=360)
    assert page.locator("#verdict h2").bounding_box()["y"] < 400
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    overflowing = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText)"
    assert page.locator(".panel, .verdict").evaluate_all(overflowing) == []


def test_the_filters_show_what_the_table_holds(visit, runs):
    table = load_table(runs["optimize"])
    scores = table.pivot(index=["domain", "sample"], columns="prompt", values="score")
    change = (scores.best - scores.seed).round(1)
    page = visit(runs["optimize"])
    assert page.inner_text("#shown") == f"1–20 of {len(change)}"
    page.click("#next")
    assert gains(page) == sorted(change, reverse=True)[20:40]

    page.select_option("#by-order", "losses")
    assert gains(page) == sorted(change[change < 0]) != []
    page.select_option("#by-order", "wins")
    page.select_option("#by-domain", label="queue")
    assert gains(page) == sorted((gain for gain in change["queue"] if gain > 0), reverse=True)[:20]

    page.select_option("#by-order", "order")
    page.select_option("#by-domain", label="all")
    page.select_option("#by-status", "model_failed")
    assert len(gains(page)) == table[table.status == "model_failed"]["sample"].nunique() > 0
    assert "the reply was empty" in page.inner_text("#rows .cause")
    page.fill("#by-text", "in no sample")
    assert page.inner_text("#shown") == "No sample matches."


def test_a_sample_shows_both_predictions_with_differences_and_critique(visit, runs):
    table = load_table(runs["optimize"])
    wrong = table[(table.prompt == "seed") & (table.prediction == "WRONG")]["sample"]
    won = table[(table.prompt == "best") & (table.score == 100) & table["sample"].isin(wrong)].iloc[0]
    page = visit(runs["optimize"])
    page.fill("#by-text", won.action.upper())
    assert page.locator("#rows .sides pre").all_inner_texts() == [won.observation, "WRONG", won.observation]
    assert page.locator("#rows :is(ins, del)").all_inner_texts() == ["WRONG"]
    assert "It is not the output." in page.inner_text("#rows .critique")


def test_a_miss_marks_only_the_changed_word(visit, runs):
    miss = load_result(runs["calibrate"]).cards[0].misses[0]
    (changed,) = [(a, b) for a, b in zip(miss.reference.split(), miss.changed.split(), strict=True) if a != b]
    assert tuple(visit(runs["calibrate"]).locator(".miss[open] :is(del, ins)").all_inner_texts()) == changed


def test_a_rewritten_line_of_the_prompt_marks_its_changed_words(visit, copy_of):
    prompts = (run := copy_of("sweep")) / "prompts"
    seed = (prompts / "terminal.seed.md.j2").read_text()
    (prompts / "terminal.md.j2").write_text(
        seed.replace("a terminal", "a real Linux terminal").replace("length", "size")
    )
    report(run)
    marks = visit(run).locator(".diff :is(del, ins)").all_inner_texts()
    assert [mark.strip() for mark in marks] == ["real Linux", "length", "size"]


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_the_button_copies_the_prompt_exactly(visit, runs, has_clipboard_api):
    page = visit(runs["optimize"])
    page.evaluate("navigator.clipboard.writeText('')")
    if not has_clipboard_api:
        page.evaluate("navigator.clipboard.writeText = undefined")
    button = page.locator("#prompt .panel", has_text="prompts/terminal.md.j2").locator("button")
    button.click()
    page.get_by_text("Copied").wait_for()
    prompt = (runs["optimize"] / "prompts" / "terminal.md.j2").read_text()
    assert page.evaluate("navigator.clipboard.readText()") == prompt and "</script>" in prompt


def test_markup_stays_text(visit, runs, copy_of):
    report(run := add_styles_and_markup(copy_of("optimize")))
    page = visit(run)
    page.select_option("#by-domain", label=MARKUP)
    page.fill("#by-text", "onerror")
    unfold(page)
    for place in ("h1", "#verdict table", ".cautions", "#spend", "#edits", "#styles table", "#rows .sides"):
        assert MARKUP in page.locator(place).first.inner_text(), place
    assert EDIT in page.inner_text("#edits") and page.title().startswith(f"tuned {MARKUP}")
    assert page.locator("img, u").count() == 0 and page.locator("script").count() == 2

    page = visit(runs["evaluate"])
    page.fill("#by-text", "notes.txt")
    assert page.locator("#rows .sides pre").first.inner_text().startswith(f"{MARKUP}\n␛[1m")


def test_the_policy_stops_a_request_and_a_script_that_got_in(browser, runs, tmp_path):
    with ScriptedServer(lambda body: "") as server:
        smuggled = f"<script>document.title = 'ran'</script><img src='{server.url}/models'></main>"
        (file := tmp_path / "report.html").write_text(
            (runs["evaluate"] / "report.html").read_text().replace("</main>", smuggled)
        )
        page, refusals = browser.new_page(), []
        page.on("console", lambda message: refusals.append(message.text))
        page.goto(file.as_uri())
        assert page.title() != "ran" and [text for text in refusals if "img-src" in text]
        page.close()
