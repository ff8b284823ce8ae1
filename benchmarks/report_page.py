"""Time to write a large run's report and to open it in Chromium. The samples are synthetic.

python -m benchmarks.report_page
"""

import random
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from autoprompt.experiment import Experiment
from autoprompt.reporting.report import report
from autoprompt.run.folder import RunFolder, to_json
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import OptimizeResult, RunUsage, TunedDomain
from autoprompt.scoring.outcome import Outcome
from scripts.screenshot import chromium

DOMAINS = ("mcp", "search", "terminal", "swe", "android", "web", "os")
CASES = ((100, 300), (20_000, 100), (20_000, 2_000), (2_170, 46_000))
"""Samples, and characters in an observation. Each sample has two predictions as long."""
OPENINGS = 3


def outcomes(samples: int, length: int) -> Iterator[Outcome]:
    rng = random.Random(0)
    text = " ".join("".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(20_000))

    def some(size: int) -> str:
        return text[(start := rng.randrange(len(text) - size)) : start + size]

    for n in range(samples):
        place = {"sample": str(n), "domain": DOMAINS[n % 7], "unit": str(n // 4), "trajectory": f"t{n // 4}"}
        texts = {"action": some(30), "observation": (real := some(length))}
        for prompt in ("seed", "best"):
            scores = {name: rng.uniform(0, 100) for name in ("format", "factuality", "consistency", "realism")}
            yield Outcome(
                **place,
                **texts,
                turn=n % 4 + 1,
                prompt=prompt,
                status="scored",
                score=statistics.fmean(scores.values()),
                dimensions=scores,
                prediction=some(length // 2) + real[length // 2 :],
                critique=some(60),
            )


def write_run(path: Path, samples: int, length: int) -> RunFolder:
    folder = RunFolder(path)
    folder.save_manifest(Manifest.of(Experiment.model_validate({"data": "data.jsonl"}), "optimize", {}))
    domains = {name: TunedDomain(samples=samples // 7) for name in DOMAINS}
    result = OptimizeResult(name="synthetic", status="complete", usage=RunUsage(), domains=domains)
    folder.save_texts({"result.json": to_json(result)})
    folder.save_outcomes("outcomes.jsonl", outcomes(samples, length))
    return folder


def main() -> None:
    print("| Samples | Characters | `outcomes.jsonl` | Writing | Memory | Page | Opening | Filtering |")
    with chromium() as browser:
        for samples, length in CASES:
            with tempfile.TemporaryDirectory() as directory:
                folder = write_run(Path(directory), samples, length)
                start = time.perf_counter()
                file = report(folder.path)
                writing = time.perf_counter() - start
                tracemalloc.start()
                report(folder.path)
                memory = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                openings, filterings = [], []
                for _ in range(OPENINGS):
                    page = browser.new_page()
                    start = time.perf_counter()
                    page.goto(file.as_uri())
                    page.locator("#rows .sides").wait_for()
                    openings.append((opened := time.perf_counter()) - start)
                    assert page.inner_text("#shown").endswith(f"of {samples:,}")
                    page.select_option("#by-order", "losses")
                    page.locator("#rows .gain.bad").first.wait_for()
                    filterings.append(time.perf_counter() - opened)
                    page.close()
                stored, size = ((folder.path / name).stat().st_size / 1e6 for name in ("outcomes.jsonl", file.name))
                print(
                    f"| {samples:,} | {length:,} | {stored:.1f} MB | {writing:.1f} s | {memory / 1e6:.0f} MB "
                    f"| {size:.1f} MB | {max(openings):.2f} s | {max(filterings):.2f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
