"""The report in a real Chromium."""

import json

import pytest

from autoprompt import load_result, load_table, report, show
from scripts.screenshot import chromium
from tests.support.reports import EDIT, KINDS, MARKUP, STATES, add_styles_and_markup
from tests.support.server import ScriptedServer
from tests.support.world import HARMFUL

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def browser(runs):
    for kind in KINDS | STATES:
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
    assert ({url.partition("#")[0] for url in requests}, complaints) == (set(opened), [])


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.wait_for_function("() => !document.querySelector('.sample:not(:has(.body))')")


def gains(page):
    return [float(text.replace("−", "-")) for text in page.locator("#rows .gain").all_inner_texts()]


@pytest.mark.parametrize("kind", KINDS | STATES)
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


def test_a_sample_has_its_history_and_a_link_that_survives_a_reload_and_back(visit, runs):
    row = next(row for row in show(runs["optimize"], split="test").samples if row.turn == 2)
    page = visit(runs["optimize"])
    page.fill("#by-text", f"{row.trajectory} · turn 2")
    page.get_by_text("Link to this sample").click()
    page.locator("#only").wait_for()
    page.reload()
    assert row.sample in page.inner_text("#only") and page.locator("#rows .body").bounding_box()["y"] < 800
    page.click("#rows .history summary")
    (earlier,) = show(runs["optimize"], row.sample).history
    assert page.locator("#rows .turn pre").all_inner_texts() == [earlier.action, earlier.observation]
    page.go_back()
    page.locator("#only").wait_for(state="hidden")
    assert page.input_value("#by-text") == f"{row.trajectory} · turn 2"
    page.fill("#by-text", row.label)
    assert row.sample in page.inner_text("#rows .body")


def test_the_page_and_the_open_sample_survive_a_reload(visit, runs):
    page = visit(runs["optimize"])
    page.click("#next")
    label = page.locator("#rows .place").nth(5).inner_text()
    page.locator("#rows .sample > summary").nth(5).click()
    page.reload()
    assert page.inner_text("#rows .sample[open] .place") == label and page.inner_text("#shown").startswith("21–")


def test_a_harmful_edit_is_marked_and_leads_to_samples_with_and_without_it(visit, runs):
    page = visit(runs["optimize"])
    row = page.locator("#edits tr", has_text=HARMFUL).first
    assert "harmful" in row.inner_text() and "An open one" in page.inner_text("#edits > .note")
    edit = row.locator("code").inner_text()
    row.get_by_text("Samples with and without it").click()
    page.locator("#only").wait_for()
    page.select_option("#by-order", "losses")
    without, with_it = page.locator("#rows .sides > div").all_inner_texts()[1:]
    assert without.lower().startswith("without it") and edit not in without
    assert with_it.lower().startswith("with it") and edit in with_it and gains(page)[0] < 0


@pytest.mark.parametrize(("kind", "status"), [("optimize", "model_failed"), ("unscored", "unscored")])
def test_failures_are_counted_over_the_whole_run_and_name_their_side(visit, runs, kind, status):
    listed = show(runs[kind]).samples
    page = visit(runs[kind])
    totals = [sum(getattr(row, name) for row in listed) for name in ("predictions", "model_failed", "unscored")]
    assert page.locator("#failures .total td").all_inner_texts() == [f"{total:,}" for total in totals]
    assert 0 < sum(getattr(row, status) for row in listed if row.split == "test") < sum(totals[1:])
    assert "terminal, search" in page.inner_text("#failures") and "test, seed" in page.inner_text("#failures")
    page.select_option("#by-status", status)
    sides = {f"{side}: {status.replace('_', ' ')}" for side in ("seed", "best")}
    assert set(page.locator("#rows .pill.unsure").all_inner_texts()) <= sides and page.locator("#rows .unsure").count()


def test_priced_styles_with_mixed_verdicts(visit, runs):
    result, page = load_result(runs["styles"]), visit(runs["styles"])
    assert page.locator("#verdict tbody .pill").all_inner_texts() == ["inconclusive", "improved"]
    assert "samples, of" in page.inner_text("#verdict .tiles") and "checklist" in page.inner_text("#styles")
    dollars = [float(text[1:]) for text in page.locator("#spending [data-label=dollars]").all_inner_texts()]
    assert dollars == pytest.approx([*(spend.usd for spend in result.usage.models), result.usage.usd], abs=0.005)
    assert len(dollars) == 4 and "The search took" in page.inner_text("#spending")


def test_a_paused_run_lists_what_it_has_measured(visit, runs):
    page = visit(runs["paused"])
    assert page.inner_text("#verdict h2") == "Paused" and page.input_value("#by-part") == "validation"
    assert page.locator("#rows .sides pre").count() >= 2 and show(runs["paused"]).samples


def test_a_sweep_states_its_settings_and_what_it_did_not_try(visit, runs):
    (study,), page = load_result(runs["part"]).studies.values(), visit(runs["part"])
    row = page.locator("#verdict .settings tr", has_text="variables.rule").locator("td").all_inner_texts()
    assert row == ['""', study.winner.params["variables.rule"]]
    page.get_by_text("Copy its models.world").click()
    page.get_by_text("Copied").wait_for()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == study.winner.world
    labels = set(page.locator("#parameters .label").all_text_contents())
    assert labels == {"baseline", *(f"trial {trial.number}" for trial in study.trials if trial.on_front)}
    tried = {str(sorted(own.items())) for own in (study.baseline_params, *(trial.params for trial in study.trials))}
    assert page.locator(".untried li").count() == 12 - len(tried) > 0


def test_a_card_says_what_to_do_and_a_fault_leads_to_its_example(visit, runs):
    fit = visit(runs["fit"])
    assert fit.inner_text("#verdict h2") == "Fit" and "autoprompt optimize" in fit.inner_text(".next")
    page = visit(runs["calibrate"])
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = false)")
    page.locator(".findings li", has_text="rubric tune").get_by_text("changed value").click()
    page.locator("#miss-1-changed_value ins").wait_for()
    assert "replaced by a wrong one" in page.text_content("#harmful")


def test_a_phone_shows_what_scrolls_and_a_whole_label(visit, runs):
    page = visit(runs["sweep"], width=390)
    for box in ("#trials .scroll", "nav div"):
        page.locator(f"{box}.more-right").first.wait_for()
        page.locator(box).first.evaluate("box => box.scrollTo(9999, 0)")
        page.locator(f"{box}.more-left:not(.more-right)").wait_for()
    assert page.locator("#rows .place").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
    assert visit(runs["sweep"], width=1400).locator(".more-right").count() == 0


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
    for place in ("h1", "#verdict table", ".cautions", "#spend", "#edits", "#styles table", "#rows"):
        assert MARKUP in page.locator(place).first.inner_text(), place
    assert any(MARKUP in text for text in page.locator("#rows .sides").all_inner_texts())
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
