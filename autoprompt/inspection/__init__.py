"""`show`: the samples of a run or an experiment, and all that was sent and answered for one."""
