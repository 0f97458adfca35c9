"""One of the processes of a run. It notes what it scored and what it wrote."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from label2label.data.batches import scoring_batches
from label2label.data.datasets.toy import read_toy
from label2label.fitting.runner import get_run
from label2label.runs.spec import specify
from label2label.training import loop, scoring

folder, toy = Path(sys.argv[1]), read_toy()
toy = toy.take(np.delete(np.arange(1200), toy.rows("test")[0]))  # 239 test images
spec = specify("toy", "label2label", "smoke", 0, {"precision": "fp32"})  # as one_by_one below is
notes = {"scored": 0, "wrote": []}
fit = loop.Trainer.fit


def counting(frames, rows, batch_size):
    notes["scored"] += len(rows) * (len(frames) == 239)
    return scoring_batches(frames, rows, batch_size)


def noting_weights(trainer):
    history = fit(trainer)
    notes["weights"] = [tensor.sum().item() for tensor in trainer.network.state_dict().values()]
    return history


def watch(event, arguments):
    if event == "os.rename" and Path(arguments[1]).parent == folder / "run":
        notes["wrote"].append(Path(arguments[1]).name)


sys.addaudithook(watch)
scoring.scoring_batches, loop.Trainer.fit = counting, noting_weights
network = get_run(spec, toy, folder / "run").load_network()[0]
images = scoring_batches(scoring.images_for(spec, toy, "test"), np.arange(239), 1)
notes["one_by_one"] = [network(image)["final"][0].tolist() for image in images]
notes["backend"] = torch.distributed.get_backend()
(folder / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(notes))
