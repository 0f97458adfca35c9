"""Train one run whole, and twenty that are killed at a random moment and resumed."""

import json
import multiprocessing
import random
import sys
import time
from pathlib import Path

from label2label.data.datasets.toy import read_toy
from label2label.fitting.runner import get_run
from label2label.runs.spec import specify

folder, toy = Path(sys.argv[1]), read_toy().take(slice(90))
settings = {"epochs": 5, "dropout": 0.1, "mixup": 0.5, "keep": "best", "batch_size": 16}
spec = specify("toy", "label2label", "smoke", 0, settings)
get_run(spec, toy, folder / "warm-up")
start = time.perf_counter()
get_run(spec, toy, folder / "whole")
seconds, rng, kills = time.perf_counter() - start, random.Random(0), []

while len(kills) < 20:
    run = folder / "attempt"
    child = multiprocessing.get_context("fork").Process(target=get_run, args=(spec, toy, run))
    child.start()
    time.sleep(rng.uniform(0, seconds))
    child.kill()
    child.join()
    had_checkpoint = (run / "checkpoint.safetensors").exists()
    get_run(spec, toy, run)
    assert child.exitcode in (0, -9)
    if child.exitcode:
        run.rename(folder / str(len(kills)))
        kills.append({"had_checkpoint": had_checkpoint})
    else:  # it ended before the signal came
        run.rename(folder / f"late-{rng.random()}")
        seconds *= 0.9
print(json.dumps(kills))
