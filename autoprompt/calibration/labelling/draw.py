"""`rubric label`: draw predictions from a run for people to score. It calls no model."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path

from autoprompt.arguments import as_count, as_path, as_paths
from autoprompt.calibration.label_files import listed_cases
from autoprompt.calibration.labelling.choosing import candidates, choose
from autoprompt.calibration.labelling.result import DrawResult
from autoprompt.calibration.labelling.sheets import Drawn, write_page, write_sheet
from autoprompt.calibration.labelling.tested import draw_pairs, finished_test, key_of
from autoprompt.config import RunPath
from autoprompt.data.layout import strip_marker
from autoprompt.errors import InputError
from autoprompt.files import digest
from autoprompt.reporting.predictions import read_predictions
from autoprompt.run.folder import RunFolder
from autoprompt.run.source import run_inputs
from autoprompt.run.stored import load_latest
from autoprompt.scoring.outcome import Outcome

RANDOM_SHARE = 1 / 3


def draw_labels(
    run: RunPath,
    output: Path | str,
    n: int = 60,
    *,
    audit: bool = False,
    random_share: float = RANDOM_SHARE,
    skip: Sequence[Path | str] = (),
) -> DrawResult:
    """Write `n` of a run's predictions to a `.csv` or an `.html` page, for people to score.

    They are of train and validation: the most doubtful, and a `random_share`. `skip` names files whose cases
    are left out. With `audit`, they are pairs from the finished test, all drawn at random, for `audit` to read.
    """
    folder, path, n = RunFolder.open(run), as_path(output, "output"), as_count(n, "n", least=2 if audit else 1)
    _check(folder, path, random_share)
    inputs = run_inputs(folder)
    domains = {domain.name: domain for domain in inputs.domains}
    skipped = listed_cases(as_paths(skip, "skip"), inputs.domains)
    chosen: list[tuple[Outcome, float | None]] = []
    if audit:
        _, pairs = finished_test(folder)
        available = sum(len(pair.to_score) for own in pairs.values() for pair in own if pair.differs)
        for pair, chance in draw_pairs(pairs, n):
            sides = sorted(pair.to_score, key=lambda side: digest("side", key_of(side)))
            chosen += [(side, chance) for side in sides if key_of(side) not in skipped]
    else:
        with folder.reading_journal() as journal:
            predictions = read_predictions(folder, journal, load_latest(folder.path), inputs.domains)
            pool = candidates(predictions, inputs.domains, skipped)
            picked = choose(pool, n, random_share, folder.manifest().seed) if pool else []
            chosen, available = [(each.predicted.outcome(), chance) for each, chance in picked], len(pool)
    if not chosen:
        cure = "Raise -n." if audit else "Name a run that predicted train or validation, or add --audit for its test."
        raise InputError(f"{folder.path} has no prediction left that needs a label. {cure}")
    drawn = [Drawn(domains[o.domain].samples[o.sample], strip_marker(o.prediction), chance) for o, chance in chosen]
    if path.suffix.lower() == ".csv":
        write_sheet(drawn, domains, folder.experiment(), path)
    else:
        write_page(drawn, domains, folder.experiment(), path)
    return DrawResult(
        file=str(path),
        predictions=len(drawn),
        at_random=sum(each.chance is not None for each in drawn),
        trajectories=len({each.sample.trajectory.unit for each in drawn}),
        available=available,
    )


def _check(folder: RunFolder, path: Path, random_share: object) -> None:
    if (command := folder.manifest().command).startswith("rubric"):
        raise InputError(f"{folder.path} is a run of `{command}`. Name one of `evaluate`, `optimize` or `sweep`.")
    if path.suffix.lower() not in (".csv", ".html", ".htm"):
        raise InputError(f"Cannot write cases to {path}. Name a file that ends in .csv or .html.")
    if path.exists():
        raise InputError(f"{path} exists already, and may hold someone's labels. Choose another name, or remove it.")
    if not isinstance(random_share, Real) or not 0 <= float(random_share) <= 1:
        raise InputError(f"--random-share is {random_share!r:.60}. Give a number from 0 to 1.")
