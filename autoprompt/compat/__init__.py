"""Format 1's policies and built-in texts, frozen. Never edit them: only `job/migration.py` uses them.

An unfinished format-1 run finds its calls in its ledger only if it is planned exactly as it was. The budget's split,
the guards, the choice of retrieved turns and the perturbations also shape those calls, and are still as they were.
Copy one here before you change it. `tests/compatibility` fails if you forget.
"""
