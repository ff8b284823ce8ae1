"""The labelling page in a real Chromium, from the first key to the file that `calibrate` reads."""

import json
import re

import pytest

from autoprompt import calibrate, draw_labels, evaluate
from scripts.screenshot import chromium
from tests.support import labelling, world
from tests.support.reports import MARKUP
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.services


def respond(body):
    reply = labelling.respond(body)
    return reply.replace(" oops", f" oops {MARKUP}") if body["model"] == "world" else reply


@pytest.fixture
def project(tmp_path):
    with ScriptedServer(respond) as server:

        def experiment(**keys):
            return world.write_experiment(tmp_path, server.url, models={"judge": {"model": "lenient"}}, **keys)

        yield experiment


def drawn(tmp_path, experiment, count):
    draw_labels(evaluate(experiment, tmp_path / "run"), tmp_path / "cases.html", count)
    return (tmp_path / "cases.html").as_uri()


def download(page, file):
    with page.expect_download() as pending:
        page.click("#download")
    pending.value.save_as(file)
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_from_the_first_key_to_the_card(tmp_path, project):
    address, complaints = drawn(tmp_path, project(), 12), []
    assert "reads like" not in (tmp_path / "cases.html").read_text()
    with chromium() as browser:
        page = browser.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        histories = 0
        for number in range(10):
            prediction = page.locator(".sides pre").last.inner_text()
            assert "oops" not in prediction or (MARKUP in prediction and "oops" in page.inner_text(".sides ins"))
            histories += page.locator(".history .turn").count()
            page.keyboard.press(str(labelling.person(prediction)))
            if "oops" in prediction:
                page.keyboard.press("n")
                page.keyboard.type("2 words do not belong")
                page.keyboard.press("Escape")
            page.keyboard.press("Enter")
            if number == 4:
                page.reload()
                assert (page.inner_text("#place"), page.inner_text("#progress")) == ("Case 6", "5 of 12 labelled.")
        for key in ("d", "5", "9", "1", "ArrowUp", "Backspace", "2", "ArrowRight", "ArrowLeft"):
            page.keyboard.press(key)
        page.fill("#rater", "Ana 1")
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390 and page.locator("img").count() == 0
        rows = download(page, tmp_path / "cases.jsonl")
    assert complaints == [] and histories > 0 and len(rows) == 11
    assert (rows[-1]["score"], rows[-1]["dimensions"]) == (None, {"format": 5, "factuality": 2})

    result = calibrate(project(roles=["judge"], calibration={"labels": "cases.jsonl", "cases": 1}), tmp_path / "card")
    (card,) = result.cards
    assert card.human_scores.kappa.cases == 11 and not re.search("left out|no longer", " ".join(result.warnings))
    assert (card.disagreements[0].people[0].rater, card.disagreements[0].people[0].note) == (
        "Ana 1",
        "2 words do not belong",
    )


def test_a_scale_of_a_hundred_takes_typed_numbers(tmp_path, project):
    address = drawn(tmp_path, project(calibration={"label_scale": [0, 100]}), 5)
    with chromium() as browser:
        page = browser.new_page()
        page.goto(address)
        for key in (*"85", "Enter", "7", "ArrowRight", *"100", "Enter", "0", "Enter"):
            page.keyboard.press(key)
        page.get_by_role("button", name="30").click()
        assert [row["score"] for row in download(page, tmp_path / "cases.jsonl")] == [85, 7, 100, 0, 30]
        page.on("dialog", lambda dialog: dialog.accept())
        page.click("#reset")
        page.reload()
        assert page.inner_text("#progress") == "0 of 5 labelled."
