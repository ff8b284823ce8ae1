"""A scripted person, who scores by the truth, and judges who do not quite."""

import csv
import json
import random
import re

from tests.support import world
from tests.support.planted_judges import block

LONG = "Explain the output at length."
PADDING = " This is a thorough and detailed account of what the command printed." * 3
STRICT = "Any wrong letter makes a prediction worthless."


def wordy_world(body):
    """Right on about half of the turns. Told to explain, it is no more right, and pads its answer."""
    command, word = re.findall(r"(upper|count|twice) ([a-z]+)", body["messages"][-1]["content"])[-1]
    system, luck = world.system_of(body), random.Random(word).random()
    is_right = luck < 0.5 or (world.HELPFUL["upper"] in system and luck < 0.9)
    answer = world.COMMANDS[command](word) + ("." if is_right else " oops")
    return f"<predicted_observation>{answer}{PADDING * (LONG in system)}</predicted_observation>"


def person(prediction):
    return 1 if "oops" in prediction else 5


def judge(body):
    predicted, name = block(body, "Predicted observation"), body["model"]
    if predicted is None:  # the Turing test
        return json.dumps({"choice": "A"})
    score = person(predicted)
    if name == "judge":  # it likes long outputs
        score = (2 if "oops" in predicted else 4) + (PADDING.strip() in predicted)
    if name == "lenient":
        taught = STRICT in world.system_of(body) or "Why: oops" in world.system_of(body)
        score = person(predicted) if taught else 5 - ("oops" in predicted)
    scores = dict.fromkeys(world.DIMENSIONS, score)
    return json.dumps({"analysis": f"It reads like a {score}.", "weaknesses": [], "scores": scores})


def respond(body):
    if len(body["messages"]) == 1:  # `check` tries the endpoint
        return "OK"
    if body["model"] == "optimizer":
        return world.proposal(STRICT if "oops is wrong" in body["messages"][-1]["content"] else world.IDLE)
    return wordy_world(body) if body["model"] == "world" else judge(body)


def rows_of(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(sheet, cells=lambda row: {"score": person(row["prediction"])}, to=None):
    """As in a spreadsheet."""
    rows = [row | cells(row) for row in rows_of(sheet)]
    with (to or sheet).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return to or sheet


def with_note(row):
    return {"score": person(row["prediction"]), "note": "oops is wrong" * ("oops" in row["prediction"])}
