"""Judges tend to pass what they, or their relatives, wrote. Kinship is read from models' names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext as _

from rubrics_app.engine.agreement import FAIL, PASS, Estimate, labelled_as, wilson
from rubrics_app.engine.llm.endpoint import Endpoint

from ..datasets.models import Dataset
from ..models import Run
from ..reviews.sampling import scattered
from .agreement import FEWEST_OF_A_KIND, Measure
from .judged_results import (
    IMPORTED,
    CaseLabels,
    Origin,
    ResultKind,
    judged_results,
    with_imported_label,
)

MODELS_NAMED = 3

# The word that a family's names hold. Any other model is known by the first word of its name.
_FAMILIES = {
    "gpt": r"(chat)?gpt(?![-_]?(j|neox?|4all)\b)|^o(?=\d)|davinci|codex",
    "claude": "claude|^(opus|sonnet|haiku)",
    "gemini": "gemini|[a-z]*gemma|palm|bison",
    "llama": "[a-z]*(?<!o)llama",
    "mistral": "[a-z]*stral|[mp]ixtral|voxtral",
    "qwen": "(code)?qwen|qwq|qvq",
    "deepseek": "deepseek",
    "phi": "phi",
    "nova": "^(nova|titan)",
    "glm": "(chat)?glm",
    "kimi": "kimi|moonshot",
    "hyperclova": "hyperclovax?|hcx",
}
_MEANINGLESS = {"", "my", "our", "model", "local", "custom", "default", "chat", "prod", "v"}
# Bedrock's region and maker, OpenAI's mark of a fine-tune, and a provider before a colon.
_PREFIX = r"^([a-z-]+\.|ai21\.)+(?=[a-z])|^(ft|openai|azure|anthropic|google|ollama|bedrock):"
# What tells releases or builds of one model apart.
_RELEASE = r"([-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|0\d\d)|-v\d+:\d+|[-:@](latest|free)|\.gguf)+$"

FAILURES_READ = 2_000


def families_of(model: str) -> set[str]:
    """A distilled or tuned model may be of two."""
    name = _own_name(model)
    known = {
        family
        for family, word in _FAMILIES.items()
        if re.search(f"(?<![a-z])({word})(?![a-z])", name)
    }
    first_word = re.split(r"[\W\d_]", name)[0]
    is_lookalike = first_word in _FAMILIES  # GPT-J is no relative of GPT-4.
    return known or ({first_word} if first_word not in _MEANINGLESS and not is_lookalike else set())


def is_same_model(one: str, other: str) -> bool:
    first, second = (re.sub(r"[\W_]", "", re.sub(_RELEASE, "", _own_name(m))) for m in (one, other))
    return bool(first) and first == second


def is_kin(one: str, other: str) -> bool:
    return is_same_model(one, other) or bool(families_of(one) & families_of(other))


def _own_name(model: str) -> str:
    """Without the router, host or maker, which says nothing: `openai/` can front any model."""
    return re.sub(_PREFIX, "", re.split(r"[/\\]", model.strip().casefold().rstrip("/"))[-1])


def self_preference_warnings(dataset: Dataset, endpoints: Sequence[Endpoint]) -> list[str]:
    warnings = []
    for endpoint in endpoints:
        kin = [model for model in dataset.models if is_kin(model, endpoint.model)]
        if same := [model for model in kin if is_same_model(model, endpoint.model)]:
            text = _(
                "The judge “%(judge)s” is the model that wrote some or all of these outputs "
                "(%(models)s), so it may favour them."
            )
        elif kin:
            text = _(
                "The judge “%(judge)s” is of the same family as a model that wrote some or all of "
                "these outputs (%(models)s), so it may favour them."
            )
        else:
            continue
        named = ", ".join((same or kin)[:MODELS_NAMED])
        warnings.append(text % {"judge": endpoint.name, "models": named})
    return warnings


class FalsePasses(NamedTuple):
    passed: int
    failures: int
    rate: Estimate | None


class SelfPreference(NamedTuple):
    own_family: FalsePasses
    others: FalsePasses
    is_sample: bool


def self_preference(
    run: Run, metric_key: str, measure: Measure, case_labels: CaseLabels
) -> SelfPreference | None:
    """On imported labels only: reviewers seldom see a false pass, whoever wrote it."""
    failures = round(labelled_as(measure.count(*IMPORTED), FAIL))
    if measure.judge is None or not failures:
        return None
    own_model = run.endpoints[measure.judge].model
    if not (kin := {model for model in run.dataset.models if is_kin(model, own_model)}):
        return None
    results = with_imported_label(judged_results(run, metric_key, case_labels), FAIL)
    author = run.dataset.cases.filter(position=OuterRef("position")).order_by().values("model")
    rows = scattered(run, results, failures, FAILURES_READ).values_list(Subquery(author), "panel")
    verdicts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for (model, panel), count in Counter(rows).items():
        if model:
            kind = ResultKind(Origin.IMPORTED, FAIL, "", panel)
            verdicts[model in kin][kind.verdict(measure.judge)] += count
    own, others = (_false_passes(verdicts[is_own]) for is_own in (True, False))
    return SelfPreference(own, others, failures > FAILURES_READ)


def _false_passes(verdicts: Counter[str]) -> FalsePasses:
    passed, failures = verdicts[PASS], verdicts.total()
    rate = wilson(passed, failures) if failures >= FEWEST_OF_A_KIND else None
    return FalsePasses(passed, failures, rate)
