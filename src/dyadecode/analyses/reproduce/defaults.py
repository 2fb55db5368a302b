"""The card-game study's questions, put to dyadecode's own tests."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from dyadecode.analyses.compare import compare
from dyadecode.analyses.h1 import h1
from dyadecode.analyses.h2 import h2
from dyadecode.analyses.h3 import h3
from dyadecode.analyses.options import Options
from dyadecode.evaluate.result import Exclusion, Result
from dyadecode.runtime.errors import DesignError
from dyadecode.study.study import Study


class _Question(NamedTuple):
    """Where an answer is found: in which analysis, of whose brain, and in which part."""

    analysis: str
    brain: str | None = None
    part: str | None = None

    @property
    def name(self) -> str:
        return "/".join(word for word in self if word)


_ANALYSES = {"h1": h1, "h2": h2, "h3": h3, "compare": compare}
_QUESTIONS = {
    "pooled": _Question("h1"),
    "pooled_observer": _Question("h1", "observer"),
    "dyad_left_out": _Question("h1"),
    "dyad_left_out_observer": _Question("h1", "observer"),
    "personalized_vs_population": _Question("h2"),
    "dyad_gain": _Question("h3"),
    "history_gain": _Question("h3", part="history"),
    "observer_concatenated": _Question("h1", "observer"),
    "observer_positional_late_minus_early": _Question("h3", "observer", "history"),
    "both_brains_vs_deceiver_eeg": _Question("compare", part="both_minus_deceiver"),
    "observer_eeg_vs_deceiver_eeg": _Question("compare", part="observer_minus_deceiver"),
}
DEFAULT_TESTS = {result: question.name for result, question in _QUESTIONS.items()}
"""For a published result, the name of the default test that asks the same."""


def default_tests(
    study: Study, results: Collection[str], options: Options
) -> tuple[dict[str, Result], list[Exclusion]]:
    """Run, once each, the tests that ask the same as `results`."""
    questions = dict.fromkeys(_QUESTIONS[name] for name in results if name in _QUESTIONS)
    answers, excluded = {}, []
    for whole in dict.fromkeys(question._replace(part=None) for question in questions):
        brain: Options = {"brain": whole.brain} if whole.brain else {}
        try:
            result = _ANALYSES[whole.analysis](study, **(options | brain))
        except DesignError as error:
            excluded.append(Exclusion(what=f"the default test {whole.name}", reason=str(error)))
            continue
        for question in (each for each in questions if each._replace(part=None) == whole):
            answer = result.parts.get(question.part) if question.part else result
            if answer is not None:
                answers[question.name] = _brief(answer)
    return answers, excluded


def _brief(result: Result) -> Result:
    """Drop what the reproduction records once for all its parts."""
    return replace(
        result, excluded=[], plan=None, tables={}, settings={}, input_hashes={}, versions={}
    )
