import tracemalloc

import autoprompt
from benchmarks.report_page import write_run


def test_a_report_of_a_run_with_no_journal_does_not_hold_its_texts(tmp_path):
    folder = write_run(tmp_path, samples=140, length=60_000)
    autoprompt.report(folder.path)  # imports
    tracemalloc.start()
    try:
        autoprompt.report(folder.path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "outcomes.jsonl").stat().st_size
