"""CPU time of the reply parser and the rule verifiers, on ordinary and on awkward input, at two sizes.

    python benchmarks/judging_speed.py

Linear work takes ten times as long on the larger one.
"""

import json
import random
import time
from collections.abc import Callable
from contextlib import suppress

from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.scoring.parsing import UnreadableError, read_judgement
from autoprompt.scoring.rubric_schema import Scale
from autoprompt.scoring.verifiers.rules import verify

SIZES = (100_000, 1_000_000)
DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")
JUDGEMENT = json.dumps({"weaknesses": ["x"], "scores": dict.fromkeys(DIMENSIONS, 4)})
REPLY_PIECES = (
    *("The listing is right. ", JUDGEMENT, "{", '{"', '{"a', "{'a\"", '{"a":', '{"a":[', "{a:1,", "{}", "{ //", "\\"),
    *(" ", "\n", "<think>", "</think>{}", "<final_evaluation>", "format: 4\n", "*", "4", "f", "format"),
)
AWKWARD_PIECES = ("a", "1", " ", "\n", "a: ", "<a ", "[1,", "u@h:", "u@h:~$ x\n", "0:00:00 ", '"command":"')


def listing(draw: random.Random) -> str:
    return f"-rw-r--r-- 1 dev dev {draw.randrange(9999)} Mar  3 10:{draw.randrange(10, 60)} f{draw.randrange(9999)}.txt"


def record(draw: random.Random) -> str:
    return json.dumps({"id": draw.randrange(9999), "name": f"item {draw.randrange(9999)}", "tags": ["a", "b"]})


def element(draw: random.Random) -> str:
    return f"\t[{draw.randrange(9999)}] link 'Product {draw.randrange(9999)}'"


def observation(line: Callable[[random.Random], str], size: int, seed: int) -> str:
    draw = random.Random(seed)
    lines = [line(draw) for _ in range(size // len(line(draw)))]
    if line is record:
        return f"[{', '.join(lines)}]"
    return "\n".join(["dev@box:~$ ls -l", *lines, "dev@box:~$"] if line is listing else lines)


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    with suppress(UnreadableError):
        work(*arguments)
    return 1000 * (time.process_time() - start)


def parse(piece: str, size: int) -> float:
    text = piece * (size // len(piece))
    return milliseconds(lambda: read_judgement(text + JUDGEMENT, DIMENSIONS, Scale(), shown=text))


def score(domain: str, real: str, predicted: str, action: str = "ls -l") -> float:
    return milliseconds(verify, Sample(Trajectory((Turn(action, real),), domain=domain), 0), predicted)


def awkward(case: tuple[str, str], size: int) -> float:
    domain, piece = case
    text = piece * (size // len(piece))
    return score(domain, f"<{text}x>", f"<{text}y>", action=text)


def main() -> None:
    rows = {"Parser, prose": [parse(REPLY_PIECES[0], size) for size in SIZES]}
    times = {piece: [parse(piece, size) for size in SIZES] for piece in REPLY_PIECES}
    slowest = max(times, key=lambda piece: times[piece][1])
    rows[f"Parser, slowest of {len(times)} repeated pieces (`{slowest[:12]!r}`)"] = times[slowest]
    for domain, line in (("terminal", listing), ("mcp", record), ("web", element), ("swe", listing)):
        pairs = [(observation(line, size, 0), observation(line, size, 1)) for size in SIZES]
        rows[f"Rules, {domain}"] = [score(domain, *pair) for pair in pairs]
    cases = [(domain, piece) for domain in ("terminal", "web") for piece in AWKWARD_PIECES]
    worst = max(cases, key=lambda case: awkward(case, SIZES[0]))
    rows[f"Rules, slowest of {len(cases)} awkward cases (`{worst!r}`)"] = [awkward(worst, size) for size in SIZES]
    print("| Input | 100 KB, ms | 1 MB, ms |\n|---|---|---|")
    for name, (small, large) in rows.items():
        print(f"| {name} | {small:.0f} | {large:.0f} |")


if __name__ == "__main__":
    main()
