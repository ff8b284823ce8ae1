"""Whether a prediction obeyed the simulation instruction, by the trajectory's own `checks`."""

import re

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.scoring.verifiers.finding import Finding, excerpt


def obeys_checks(sample: Sample, prediction: str) -> Finding | None:
    checks = [check for check in sample.trajectory.checks if check.turn == sample.index + 1]
    if not checks:
        return None
    faults = []
    try:
        for check in checks:
            if check.matches is not None and not re.search(check.matches, prediction, re.MULTILINE):
                faults.append(f"nothing matches {excerpt(check.matches)}")
            elif check.avoids is not None and (found := re.search(check.avoids, prediction, re.MULTILINE)):
                faults.append(f"it must not hold {excerpt(found[0])}")
    except re.error as error:
        place = f"Trajectory '{sample.trajectory.id}', checks of turn {sample.index + 1}"
        raise InputError(f"{place}: {error.pattern!r} is no regular expression ({error}). Correct it.") from None
    reason = f"The simulation instruction is not obeyed: {'; '.join(faults)}." if faults else ""
    return Finding(1 - len(faults) / len(checks), reason)
