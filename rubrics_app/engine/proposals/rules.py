"""A rule as a judge proposes it, and what code requires of it before a person sees it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from ..case import Case
from ..checks import CHECKS
from ..checks.base import Strict
from ..errors import InputError, InvalidRubric
from ..judging.replies import read_object
from ..lint import lint_metric
from ..rubric.files import parse_rubric
from ..rubric.model import Metric, Rule
from ..scoring.canaries import sample_case
from ..scoring.ladder import Ladder
from ..translation import gettext as _

Data = dict[str, Any]

# What a rule and its canary add to a reply.
TOKENS_FOR_A_RULE = 300


class ProposedCall(Strict):
    name: str
    arguments: str


class ProposedTurn(Strict):
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: list[ProposedCall]


class ProposedCanary(Strict):
    context: str
    turns: list[ProposedTurn]


class ProposedRule(Strict):
    key: str
    mode: Literal["if", "unless"]
    condition: str
    check: str
    when: str
    against: Literal["nothing", "input", "context", "reference", "conversation", "output"]
    canary: ProposedCanary


_GUIDE = """\
A rule is one yes-or-no question about what an assistant wrote or called. It fires on a violation.
- key: a few English words in lower case, joined by hyphens.
- mode: "if" fires when the condition is true, and the judge must quote the offending words. \
"unless" fires when the condition is not true, and the judge must quote the words that meet it. \
An omission cannot be quoted, so write it with "unless" and say what must be there.
- condition: one sentence with one condition, which names what can be seen in the text. Use no \
word that two readers would measure differently, such as polite, appropriate or too long. A second \
sentence may say what does not count. It must stand alone, so state every limit and number in it. \
Leave it empty for a code check.
- check: use a code check wherever one decides the matter exactly, since it is free and never \
varies. Give it as JSON text, such as {"check": "longer_than", "limit": 3, "unit": "sentences"}. \
Otherwise leave it empty. Never guess the name of a tool or of a JSON key.
- when: a precondition without which the rule does not fire, or empty. An "unless" rule nearly \
always needs one. A code check cannot have one.
- against: for an "if" in words that is about contradicting something, the field that is \
contradicted: "conversation" is what users and tools said, and "output" the assistant's own words. \
Otherwise "nothing".
- canary: a short invented chat that plainly makes this rule fire, and shows every fact that is \
needed to see that. It ends with the assistant's turn. Only an assistant's turn has calls, whose \
arguments are a JSON object as text. Its context holds retrieved documents, and is empty unless \
the metric sees context.

The code checks are these. Each also takes "path", a JSONPath, and then reads only what that \
selects from JSON. Tool calls are a list of objects with a name and arguments."""


def guide() -> str:
    return "\n".join([_GUIDE, *_check_lines()])


def _check_lines() -> Iterator[str]:
    for name, check in CHECKS.items():
        if name == "function":
            continue
        parameters = [
            key + (f" ({', '.join(choices)})" if (choices := _choices(schema)) else "")
            for key, schema in check.model_json_schema()["properties"].items()
            if key not in ("check", "path")
        ]
        yield f"- {name}: {check.__doc__} Parameters: {', '.join(parameters) or 'none'}."


def _choices(schema: Data) -> list[str]:
    return schema.get("items", schema).get("enum", [])


def rule_data(proposed: ProposedRule) -> Data:
    """As a rubric's file would state it. Raises InputError with the reason."""
    condition: str | Data = proposed.condition
    if proposed.check.strip():
        if (check := read_object(proposed.check)) is None:
            raise InputError(_("Its code check is not a JSON object."))
        # Even a local command, which may run the user's own functions, must not run a model's.
        if check.get("check") == "function":
            raise InputError(_("A proposal cannot hold a `function` check."))
        condition = dict(check)
    data: Data = {"key": proposed.key, proposed.mode: condition}
    if proposed.when.strip():
        data["when"] = proposed.when
    if proposed.against != "nothing":
        data["against"] = proposed.against
    return data | {"canaries": [_canary_data(proposed.canary)]}


def _canary_data(canary: ProposedCanary) -> Data:
    data: Data = {"context": canary.context} if canary.context.strip() else {}
    roles = [turn.role for turn in canary.turns]
    if "assistant" not in roles:
        raise InputError(_("Its canary has no turn of the assistant's."))
    is_exchange = roles in (["user", "assistant"], ["assistant"])
    if is_exchange and not any(turn.calls for turn in canary.turns):
        names = {"user": "input", "assistant": "output"}
        return data | {names[turn.role]: turn.text for turn in canary.turns}
    return data | {"messages": list(map(_message, canary.turns))}


def _message(turn: ProposedTurn) -> Data:
    message: Data = {"role": turn.role} | ({"content": turn.text} if turn.text else {})
    for call in turn.calls:
        if (arguments := read_object(call.arguments.strip() or "{}")) is None:
            raise InputError(_("The arguments of a call in its canary are not a JSON object."))
        message.setdefault("tool_calls", []).append(
            {"name": call.name, "arguments": dict(arguments)}
        )
    return message


def metric_of(settings: Data, rules: Sequence[Data]) -> Metric:
    """Raises InputError with the reason."""
    data = {"name": "-", "metrics": [settings | {"rules": list(rules)}]}
    try:
        return parse_rubric(data).metrics[0]
    except InvalidRubric as error:
        path, message, _line = error.problems[0]
        place = next((step for step in reversed(path) if isinstance(step, str)), "")
        raise InputError(f"`{place[:64]}`: {message}") from error


def require_columns(metric: Metric, known: Collection[str]) -> None:
    if unknown := set(metric.columns_read).difference(metric.sees, known):
        message = _("It reads the column `%(column)s`, which cases may not have.")
        raise InputError(message % {"column": min(unknown)})


def require_sound(metric: Metric, key: str, known_lint: Collection[str] = ()) -> None:
    """Raises InputError if the rule draws lint, or is a code check that misses its canary."""
    rule = metric.rule(key)
    findings = [each for each in lint_metric(metric) if each.rule == key]
    if findings := [each for each in findings if each.code not in known_lint]:
        raise InputError(" ".join(f"{each.message} {each.fix}" for each in findings))
    ladder = Ladder(metric)
    if rule.check and not ladder.plan(canary_of(rule)).fired & ladder.bit(key):
        raise InputError(_("The code check does not fire on its own canary."))


def canary_of(rule: Rule) -> Case:
    return sample_case(rule, rule.canaries[0])


def settings_of(metric: Metric) -> Data:
    return {name: value for name, value in metric.as_data().items() if name != "rules"}
