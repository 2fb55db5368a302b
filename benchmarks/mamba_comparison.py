"""Mamba-MoE beside logistic regression, on the same held-out people or questions.

Run: python benchmarks/mamba_comparison.py STUDY [SPLIT]

STUDY is a study, or `order` or `null` for a simulated table in which the label does, or does not,
lie in the order of two events.
"""

import sys
from pathlib import Path

import numpy as np

import dyadecode

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.event_order import event_study


def compare(study, split="dyad"):
    if study in ("order", "null"):
        study = event_study(6, 100, n_windows=24, signal=study == "order")
    values = {}
    for model in ("logistic", "mamba-moe"):
        result = dyadecode.h1(study, model=model, split=split, permutations=0)
        values[model] = np.array([unit["value"] for unit in result.units])
        low, high = values[model].min(), values[model].max()
        print(f"{model}: AUROC {result.value:.3f} (people range from {low:.2f} to {high:.2f})")
    ahead = (values["mamba-moe"] > values["logistic"]).sum()
    print(f"mamba-moe is ahead for {ahead} of {len(values['logistic'])} people")


if __name__ == "__main__":
    compare(*sys.argv[1:])
