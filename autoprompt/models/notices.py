"""What a result must say about its calls. The ledger keeps it, so it outlasts a restart and reaches every worker."""

import logging
from collections import Counter

from autoprompt.files import digest
from autoprompt.models.ledger.ledger import Ledger

_NOTICES = "notice/"
_ROLES = {"world": "world model", "judge": "judge"}
_IF_AT_ONCE = "If they broke at once, the server is failing and no timeout helps: see its log. If after a long wait: "


def add_notice(ledger: Ledger, text: str) -> None:
    name = _NOTICES + digest(text)
    if ledger.record(name) is None:
        ledger.close_record(name, text)
        logging.getLogger(__name__).warning("Warning: %s", text)


def cut_keys(ledger: Ledger) -> frozenset[str]:
    return frozenset(failure.key for failure in ledger.failures() if failure.is_cut)


def call_warnings(ledger: Ledger) -> list[str]:
    cure = "Raise the timeout, ours or a proxy's. A new run with `--reuse` then repeats only those calls."
    return [*sorted(ledger.records(_NOTICES).values()), *redraw_warnings(ledger, cure=cure)]


def redraw_warnings(ledger: Ledger, *, cure: str) -> list[str]:
    cuts = [failure for failure in ledger.failures() if failure.is_cut]
    warnings = []
    for role, name in _ROLES.items():  # the optimizer's replies are advice, and no score rests on them
        causes = {cut.key: cut.cause for cut in cuts if cut.role == role}
        if not causes:
            continue
        redrawn = sum(ledger.call(key) is not None for key in causes)
        cause = Counter(sorted(causes.values())).most_common(1)[0][0]
        # A proxy's timeout breaks a connection too, and the ledger does not say how long a call had run.
        crash = _IF_AT_ONCE if "broke" in cause else ""
        warnings.append(
            f"{len(causes):,} of the {name}'s calls were cut ({cause}), and {redrawn:,} of them were drawn "
            "again until a reply got through. Long replies are cut most often, so the scores may be biased toward "
            f"short ones. {crash}{cure}"
        )
    return warnings
