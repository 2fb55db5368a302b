"""Nested T-PLS on the folds of `h1`, beside TPLSp. Both search 25 components × 20 fractions."""

import contextlib
import io

import numpy as np
from comparison import Comparison, peak_bytes, timed
from TPLSp.TPLScode import TPLS, evalTuningParam
from voxels import VOXELS, study

from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.splits import inner_folds, leave_dyads_out
from dyadecode.models import tpls
from dyadecode.models.tpls.components import FRACTIONS, MAX_COMPONENTS


def nested(data):
    learner = tpls.learner(Preparation())
    evaluate(data, leave_dyads_out(data), learner, Auroc())
    return learner


def fit_peer(X, y):
    with contextlib.redirect_stdout(io.StringIO()):
        return TPLS(X, y, MAX_COMPONENTS)


def score_peer(model, X, y, people):
    """Return the mean AUROC of every setting, by the steps of TPLSp's own evalTuningParam."""
    grid = []
    for fraction in FRACTIONS:
        scores = model.predict(np.arange(1, MAX_COMPONENTS + 1), float(fraction), X)
        metric = evalTuningParam.util_perfmetric
        grid.append([metric(scores[people == p], y[people == p], "AUC") for p in set(people)])
    return np.mean(grid, axis=1)


def measure():
    nested(study(50))  # compiles
    data = study()
    learner, seconds = timed(nested, data)
    memory = peak_bytes()
    outer = leave_dyads_out(data)
    inner = [fold for split in outer for fold in inner_folds(data, split.train)]
    fold, y = inner[0], data.labels.astype(float)
    ours = evaluate(data, [fold], learner.learner, Auroc()).stack().mean(axis=0)
    del learner

    model, fitting = timed(fit_peer, data.X[fold.train].astype(float), y[fold.train])
    rows = fold.test_rows
    test = data.X[rows].astype(float), y[rows], data.codes("dyad")[rows]
    theirs, scoring = timed(score_peer, model, *test)
    fitted = sum(len(split.train) for split in (*outer, *inner)) / len(fold.train)
    scored = sum(len(split.test_rows) for split in inner) / len(rows)
    # With one component TPLSp does not threshold. Once the labels are fitted to within float32's
    # precision, further components rank the voxels by a residual that float32 cannot hold.
    last = int((model.pctVar > np.finfo(np.float32).eps).sum())
    gaps = np.abs(ours.reshape(theirs.shape) - theirs).max(axis=0)
    worst = gaps[1:last].max()
    return Comparison(
        job=f"Nested T-PLS: {len(y):,} trials × {VOXELS:,} voxels, {len(outer) + len(inner)} fits",
        peer="TPLSp",
        goal=10,
        seconds=seconds,
        peer_seconds=fitting * fitted + scoring * scored,
        agreement=f"AUROC within {worst:.0e} with 2 to {last} components, which fit the labels to "
        f"float32's precision; within {gaps[1:].max():.0e} beyond",
        agrees=bool(worst < 5e-3),
        extrapolated="one inner fold, in proportion to rows",
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
