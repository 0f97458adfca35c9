"""What a user would write instead of `label2label train`: SigLIP's embeddings from stock
transformers, and scikit-learn's logistic regression. Its argument is a label file."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from transformers import AutoImageProcessor, SiglipVisionModel

from label2label.hub import model_folder

NAME, labels = "google/siglip-base-patch16-224", Path(sys.argv[1])
table = pd.read_csv(labels, index_col=0)
processor = AutoImageProcessor.from_pretrained(model_folder(NAME, "processor"))
model, parts = SiglipVisionModel.from_pretrained(model_folder(NAME, "weights")).eval(), []
with torch.inference_mode():
    for start in range(0, len(table), 16):
        names = table.index[start : start + 16]
        photos = [Image.open(labels.parent / name).convert("RGB") for name in names]
        parts.append(model(**processor(photos, return_tensors="pt")).pooler_output.numpy())
x, held_out = np.concatenate(parts), np.arange(len(table)) % 5 == 0
fitted = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(x[~held_out], table[~held_out])
print(fitted.score(x[held_out], table[held_out]))
