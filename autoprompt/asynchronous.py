"""The entry points, to be awaited."""

from autoprompt.calibration.command import calibrate
from autoprompt.calibration.tuning.command import tune_rubric
from autoprompt.evaluation.command import evaluate
from autoprompt.optimize.command import optimize
from autoprompt.project.check import check
from autoprompt.run.blocking import awaitable
from autoprompt.sweep.command import sweep

acalibrate = awaitable(calibrate)
acheck = awaitable(check)
aevaluate = awaitable(evaluate)
aoptimize = awaitable(optimize)
asweep = awaitable(sweep)
atune_rubric = awaitable(tune_rubric)
