"""The models that ``--model`` names. Each is imported only when it is chosen."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from dyadecode.evaluate.core import Learner
from dyadecode.evaluate.design import Preparation
from dyadecode.models.logistic import Logistic
from dyadecode.runtime.errors import InputError, require_extra, suggest

MODELS = ("logistic", "linear-svm", "random-forest", "xgboost", "tpls", "mamba-moe")
_ALIASES = {"svm": "linear-svm", "forest": "random-forest", "t-pls": "tpls"}
_OWN_MODULES = {"tpls": "tpls", "mamba-moe": "mamba"}


def model_name(model: Any) -> str:
    """Return a model's name in `MODELS`, or an estimator's description; refuse anything else."""
    if isinstance(model, str):
        name = model.strip().lower().replace("_", "-")
        name = _ALIASES.get(name, name)
        if name not in MODELS:
            raise InputError(f"There is no model {model!r}. {suggest(name, MODELS)}")
        return name
    if isinstance(model, type) or not (isinstance(model, Learner) or hasattr(model, "get_params")):
        raise InputError(
            f"model must be one of {', '.join(MODELS)}, or a scikit-learn classifier such as "
            f"LinearSVC(), not {model!r}."
        )
    return " ".join(repr(model).split())


def make_learner(model: Any, preparation: Preparation, *, seed: int = 0) -> Learner:
    """Return the learner for a model's name or a scikit-learn classifier."""
    if isinstance(model, Learner):
        return model
    name = model_name(model)
    if name == "logistic":
        return Logistic(replace(preparation, windows="both"))
    if name in _OWN_MODULES:
        learner: Learner = import_module(f"dyadecode.models.{_OWN_MODULES[name]}").learner(
            preparation
        )
        return replace(learner, seed=seed) if hasattr(learner, "seed") else learner  # type: ignore[type-var]

    from dyadecode.models.classifiers import Classifier

    if name == "linear-svm":
        from dyadecode.models.estimators import ScaledLinearSVC

        return Classifier(ScaledLinearSVC(), replace(preparation, windows="both"), seed)
    if name == "random-forest":
        from sklearn.ensemble import RandomForestClassifier

        model = RandomForestClassifier(n_estimators=100)
    elif name == "xgboost":
        require_extra("xgboost", "--model xgboost", "xgboost")
        from xgboost import XGBClassifier

        model = XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.1, n_jobs=1)
    return Classifier(model, preparation, seed)
