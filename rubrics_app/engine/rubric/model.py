"""The one rubric model that the forms, the YAML file and the API edit."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    StringConstraints,
    Tag,
    model_validator,
)

from ..case import HIDDEN_FIELDS, TEXT_FIELDS, Case, Scope, clean_tags
from ..checks import Check
from ..checks.base import Strict
from ..checks.function import Function
from ..digests import digest
from ..errors import FieldError, InputError, InvalidRubric, Path, RubricProblem
from ..functions import find_function, functions_are_allowed
from ..scopes import OTHERS_FIELDS, pieces_of, scoped, segments_of, text_of, written_case
from ..translation import gettext as _
from .conditions import Conditions, Count, Gate, path_in_gate

MAX_METRICS = 50
# A result stores its fired rules as the bits of one 64-bit integer.
MAX_RULES = 50

Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"
    ),
]
Score = Annotated[int, Field(ge=0, le=100)]
Condition = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[Check, Tag("<code>")],
    Discriminator(lambda value: "<text>" if isinstance(value, str) else "<code>"),
]


def _sample_kind(value: Any) -> str:
    holds_objects = isinstance(value, list) and any(isinstance(each, dict) for each in value)
    return "<objects>" if holds_objects else "<text>"


SampleFields = dict[
    str,
    Annotated[
        Annotated[str | list[str], Tag("<text>")]
        | Annotated[list[dict[str, JsonValue]], Tag("<objects>")],
        Discriminator(_sample_kind),
    ],
]
"""The fields of an example or canary. Messages and calls are lists of objects."""


class Part(Strict):
    """A rule, a metric or a whole rubric."""

    def as_data(self) -> dict[str, Any]:
        """As a rubric's file would state it."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Example(Strict):
    """A small case with its right answer. Every key but `status` and `why` is a field of it."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: SampleFields

    status: Literal["PASS", "FAIL"]
    why: str = ""

    @property
    def fields(self) -> SampleFields:
        return self.__pydantic_extra__


class Rule(Part):
    key: Key
    when: Text | None = None
    if_: Condition | None = Field(None, alias="if")
    unless: Condition | None = None
    against: Name | None = None
    quoted_over: Count | None = None
    if_blank: Literal["skip", "fail"] | None = None
    then: Score | None = None
    tags: Annotated[list[str], AfterValidator(lambda tags: list(clean_tags(tags)))] = []
    source: Text | None = None
    """The passage of a policy that it comes from. It is for people: no judge is shown it."""
    examples: list[Example] = []
    canaries: list[SampleFields] = []

    @model_validator(mode="after")
    def _has_one_sound_condition(self) -> Self:
        if (self.if_ is None) == (self.unless is None):
            field = "if" if self.if_ is None else "unless"
            raise FieldError(_("A rule needs either `if` or `unless`, and not both."), field)
        if self.check and self.when:
            raise FieldError(
                _("`when` is a question for the judge. Limit a check with `tags`."), "when"
            )
        if (self.against or self.quoted_over is not None) and not isinstance(self.if_, str):
            field = "against" if self.against else "quoted_over"
            raise FieldError(_("`against` and `quoted_over` go only with an `if` in words."), field)
        return self

    @cached_property
    def check(self) -> Check | None:
        condition = self.if_ or self.unless
        return None if isinstance(condition, str) else condition

    @cached_property
    def text(self) -> str:
        """The condition that the judge is asked about. Empty for a code check."""
        condition = self.if_ or self.unless
        return condition if isinstance(condition, str) else ""

    @property
    def is_unless(self) -> bool:
        return self.unless is not None

    @property
    def word(self) -> str:
        """The key that its condition stands under."""
        return "unless" if self.is_unless else "if"

    def applies_to(self, case: Case) -> bool:
        return not self.tags or any(tag in case.tags for tag in self.tags)

    @property
    def score(self) -> int:
        return self.then or 0

    def is_enough(self, quoted: int) -> bool:
        """Whether a violation of this many characters fires the rule."""
        return self.quoted_over is None or quoted > self.quoted_over


class Metric(Part):
    key: Key
    role: Text | None = None
    scope: Scope = "output"
    sees: list[Name] = ["input"]
    rules: list[Rule] = Field(min_length=1, max_length=MAX_RULES)
    else_: Score | None = Field(None, alias="else")
    pass_at: Score | None = None
    gate: Gate = Gate()

    @model_validator(mode="after")
    def _has_a_sound_ladder(self) -> Self:
        _refuse_repeats("rules", [rule.key for rule in self.rules])
        scores: dict[Path, int | None] = {
            ("rules", index, "then"): rule.then for index, rule in enumerate(self.rules)
        }
        scores["else",] = self.else_
        if self.pass_at is None and all(score is None for score in scores.values()):
            return self
        for path, score in [*scores.items(), (("pass_at",), self.pass_at)]:
            if score is None:
                message = _("A scored metric needs `else`, `pass_at` and `then` on each rule.")
                raise FieldError(message, *path)
        for above, path in pairwise(scores):
            if (scores[path] or 0) < (scores[above] or 0):
                message = _("List the rules from the lowest `then` up, with `else` highest.")
                raise FieldError(message, *path)
        if self.passing_score > self.top_score:
            raise FieldError(_("`pass_at` is above `else`, so no case could pass."), "pass_at")
        return self

    @model_validator(mode="after")
    def _uses_fields_it_may_see(self) -> Self:
        for name in self.sees:
            if name in HIDDEN_FIELDS:
                raise FieldError(
                    _("The judge is never shown `%(field)s`.") % {"field": name}, "sees"
                )
        for index, rule in enumerate(self.rules):
            if rule.against == "conversation" and not self._can_quote("conversation"):
                message = _("Rule `%(rule)s` is against the conversation, so set a wider `scope`.")
                raise FieldError(message % {"rule": rule.key}, "rules", index, "against")
            if rule.against and not self._can_quote(rule.against):
                message = _("Rule `%(rule)s` is against `%(field)s`, so add that field to `sees`.")
                message %= {"rule": rule.key, "field": rule.against}
                raise FieldError(message, "rules", index, "against")
            if rule.if_blank == "fail" and not self.fields_compared(rule):
                message = _("Rule `%(rule)s` is against no field, so `if_blank` cannot fail it.")
                raise FieldError(message % {"rule": rule.key}, "rules", index, "if_blank")
            for place, example in enumerate(rule.examples):
                self._check_sample(rule, example.fields, ("rules", index, "examples", place))
            for place, canary in enumerate(rule.canaries):
                self._check_sample(rule, canary, ("rules", index, "canaries", place))
        return self

    @model_validator(mode="after")
    def _has_checks_that_fit_its_scope(self) -> Self:
        for index, rule in enumerate(self.rules):
            if rule.check is None:
                continue
            place = ("rules", index, rule.word)
            if self.scope == "replies" and rule.check.reads == "calls":
                message = _("Replies hold no calls. Give this rule a metric with another `scope`.")
                raise FieldError(message, *place)
            if self.scope in ("tool_calls", "conversation") and rule.check.path:
                from ..checks.json_path import selects_by_key

                if selects_by_key(rule.check.path):
                    message = _(
                        "With this scope a path reads the list of calls. Start it with `$[*]`, "
                        "as in `$[*].arguments.amount`."
                    )
                    raise FieldError(message, *place, "path")
        return self

    def _can_quote(self, name: str) -> bool:
        return name in (*self.sees, "output") or (name == "conversation" and self.scope != "output")

    def _check_sample(self, rule: Rule, sample: SampleFields, path: Path) -> None:
        known = {*TEXT_FIELDS, "messages", "tool_calls", *self.sees, *self.columns_read}
        if unknown := sorted(sample.keys() - known):
            message = _("An example or canary of `%(rule)s` has the unknown field `%(field)s`.")
            raise FieldError(message % {"rule": rule.key, "field": unknown[0]}, *path, unknown[0])
        try:
            case = written_case(rule.key, sample)
            if sample.get("messages") and not case.messages and "messages" not in self.sees:
                message = _("The messages must be a list of objects with a role and content.")
                raise FieldError(message, *path, "messages")
            case = scoped(case, self.scope)
        except InputError as error:
            raise FieldError(str(error), *path) from error
        for name in filter(None, ["output", rule.against]):
            if not case.text(name).strip():
                name = "messages" if name == "conversation" and case.segments else name
                message = _("An example or canary of `%(rule)s` needs text in `%(field)s`.")
                raise FieldError(message % {"rule": rule.key, "field": name}, *path, name)

    @property
    def is_scored(self) -> bool:
        return self.else_ is not None

    @cached_property
    def top_score(self) -> int:
        return 1 if self.else_ is None else self.else_

    @cached_property
    def lowest_score(self) -> int:
        return self.rules[0].score

    @cached_property
    def passing_score(self) -> int:
        return 1 if self.pass_at is None else self.pass_at

    @cached_property
    def is_judged(self) -> bool:
        return any(rule.text for rule in self.rules)

    @cached_property
    def seen_fields(self) -> list[str]:
        """What the judge is shown besides the output."""
        names = self.sees
        if self.scope != "output":
            names = ["input" if name in OTHERS_FIELDS else name for name in names]
        return [name for name in dict.fromkeys(names) if name != "output"]

    @cached_property
    def reads_calls(self) -> bool:
        """Whether a `tool_calls` column counts for it."""
        checks = (rule.check for rule in self.rules if rule.check)
        return self.scope != "output" or any(check.reads == "calls" for check in checks)

    @cached_property
    def shows_turns(self) -> bool:
        """Whether what is under test is shown among the chat's other turns."""
        if self.scope in ("output", "conversation"):
            return self.scope == "conversation"
        quotes_them = any(rule.against == "conversation" for rule in self.rules)
        return quotes_them or "input" in self.seen_fields

    def columns_needed(self, rule: Rule) -> list[str]:
        return rule.check.columns(self.seen_fields) if rule.check else self.seen_fields

    def fields_compared(self, rule: Rule) -> list[str]:
        """Those without which the rule cannot be asked."""
        if rule.check:
            return rule.check.columns(self.seen_fields)
        return [rule.against] if rule.against and rule.against != "output" else []

    @cached_property
    def columns_read(self) -> list[str]:
        return sorted({name for rule in self.rules for name in self.columns_needed(rule)})

    @cached_property
    def gate_in_force(self) -> Gate:
        """With no condition given, any failing case blocks."""
        if self.gate.by_tag or not self.gate.is_blank:
            return self.gate
        return Gate(block=Conditions(pass_rate_below=1))

    def impossible_conditions(self) -> Iterator[RubricProblem]:
        """Those that even a perfect run breaks. Not a validator: a stored rubric must open."""
        for tag, level, name, limit in self.gate.stated():
            if name == "mean_score_below" and limit > self.top_score:
                message = _(
                    "No case scores above %(top)s here, so every run would break this condition. "
                    "Lower it or remove it."
                )
                path = ("gate", *path_in_gate(tag, level, name))
                yield RubricProblem(path, message % {"top": self.top_score})

    def function_problems(self, load: bool = False) -> Iterator[RubricProblem]:
        """Those that may not run here and, with `load`, those that cannot. See `functions_from`."""
        for index, rule in enumerate(self.rules):
            if not isinstance(rule.check, Function):
                continue
            path = ("rules", index, rule.word, "ref")
            try:
                if load or not functions_are_allowed():
                    find_function(rule.check.ref)
            except InputError as error:
                yield RubricProblem(path, str(error))

    @cached_property
    def digest(self) -> str:
        """Names what a reviewer's decision depends on: the rules and the scoring."""
        ignored: Any = {"gate": True, "rules": {"__all__": {"source", "examples", "canaries"}}}
        return digest(self.model_dump(by_alias=True, exclude_defaults=True, exclude=ignored))

    def also_read(self, case: Case) -> list[object]:
        """What a result rests on besides a scoped case's output and columns, if anything."""
        read = [rule.check.also_reads(case) for rule in self.rules if rule.check]
        if self.shows_turns:
            read.append([(p.role, p.kind, text_of(p.part)) for p in pieces_of(case.messages)])
        elif self.scope != "output":
            read.append([(each.kind, each.end) for each in segments_of(case)])
        return [each for each in read if each]

    def rule(self, key: str) -> Rule:
        return next(rule for rule in self.rules if rule.key == key)


class Rubric(Part):
    name: Name
    metrics: list[Metric] = Field(min_length=1, max_length=MAX_METRICS)

    @model_validator(mode="after")
    def _has_distinct_metrics(self) -> Self:
        _refuse_repeats("metrics", [metric.key for metric in self.metrics])
        return self

    @cached_property
    def tests_calls(self) -> bool:
        return any(metric.reads_calls and metric.scope != "replies" for metric in self.metrics)

    @cached_property
    def by_key(self) -> dict[str, Metric]:
        return {metric.key: metric for metric in self.metrics}

    def index_of(self, key: str) -> int:
        """A metric's place, by which results name it."""
        return list(self.by_key).index(key)

    @property
    def is_judged(self) -> bool:
        return any(metric.is_judged for metric in self.metrics)

    @property
    def has_baseline_condition(self) -> bool:
        return any(metric.gate.has_baseline_condition for metric in self.metrics)

    def impossible_conditions(self) -> list[RubricProblem]:
        return [
            RubricProblem(("metrics", index, *problem.path), problem.message)
            for index, metric in enumerate(self.metrics)
            for problem in metric.impossible_conditions()
        ]

    def function_problems(self, load: bool = False) -> list[RubricProblem]:
        return [
            RubricProblem(("metrics", index, *problem.path), problem.message)
            for index, metric in enumerate(self.metrics)
            for problem in metric.function_problems(load)
        ]

    def load_functions(self) -> None:
        """Before any work on a run. A stored rubric may name functions, since a local run did."""
        if problems := self.function_problems(load=True):
            raise InvalidRubric(problems, self.name)

    def path_to(self, metric: str, rule: str = "") -> Path:
        """Where the metric, or its rule, stands in the rubric's file."""
        path = ("metrics", self.index_of(metric))
        keys = [each.key for each in self.by_key[metric].rules]
        return (*path, "rules", keys.index(rule)) if rule else path


def _refuse_repeats(field: str, keys: list[str]) -> None:
    for index, key in enumerate(keys):
        if key in keys[:index]:
            message = _("The key `%(key)s` is used twice.") % {"key": key}
            raise FieldError(message, field, index, "key")
