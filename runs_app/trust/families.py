"""Judges tend to pass what they, or their relatives, wrote. Kinship is read from models' names."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from rubrics_app.engine.endpoint import Endpoint

from ..datasets.models import Dataset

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
