"""Ask, verify, and ask again with the reason, until a verdict is valid or the attempts run out."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

from ..case import Case, storable
from ..llm import tokens
from ..llm.endpoint import CallFailed, Message, Reply, ReplySchema
from ..scopes import scoped
from ..stored_messages import message_of
from .prompt import Prompt
from .replies import Members, claims_in, read_object, salvage_object, without_thinking
from .verdict import Attempt, AttemptProblem, Reason, Verdict
from .verification import Verifier

MAX_ATTEMPTS = 3
# A rambling reply is shown back in part, so that the retry still fits the model's context.
MAX_ECHO = 2_000


class Completer(Protocol):
    async def complete(self, messages: list[Message], schema: ReplySchema) -> Reply: ...


class Retry(NamedTuple):
    """What is wrong with a reply, and the request to make again."""

    messages: list[Message]
    schema: ReplySchema
    feedback: str


async def ask_until_valid(
    client: Completer,
    messages: list[Message],
    schema: ReplySchema,
    examine: Callable[[Reply, bool], Retry | None],
    longest_echo: int = MAX_ECHO,
) -> None:
    """`examine` is also told whether the next try would be the last. Raises CallFailed."""
    first, first_read = messages, 0
    for number in range(1, MAX_ATTEMPTS + 1):
        reply = await client.complete(messages, schema)
        if number == 1:
            first_read = reply.tokens_read
        # To make a retry fit its context, Ollama drops the message that holds the case.
        elif 0 < reply.tokens_read < tokens.fewest_in_retry(first, first_read, messages):
            raise CallFailed(tokens.describe_cut(messages, reply.tokens_read))
        if (retry := examine(reply, number + 1 == MAX_ATTEMPTS)) is None:
            return
        echo = without_thinking(reply.content)[:longest_echo] or "(no reply)"
        added = [
            {"role": "assistant", "content": echo},
            {"role": "user", "content": retry.feedback},
        ]
        messages, schema = _with_correction(retry.messages, added), retry.schema


async def ask(
    client: Completer, prompt: Prompt, case: Case, verdicts: Mapping[str, Verdict], note: str = ""
) -> None:
    """Fill in one verdict for each metric of the prompt, by its key.

    The caller owns the verdicts, so it keeps the attempts made before an interruption.
    """
    verifier = Verifier(scoped(case, prompt.scope), prompt.fields)

    def examine(reply: Reply, is_last: bool) -> Retry | None:
        nonlocal prompt
        _examine(reply, prompt, verifier, verdicts)
        invalid = [each for each in prompt.questionnaires if not verdicts[each.metric.key].is_valid]
        if not invalid:
            return None
        if len(invalid) < len(prompt.questionnaires):
            prompt = Prompt(invalid, combined=True)
        feedback = "\n".join(_feedback(prompt, verdicts, is_last))
        return Retry(prompt.messages(case, note), prompt.schema, feedback)

    try:
        await ask_until_valid(client, prompt.messages(case, note), prompt.schema, examine)
    except CallFailed as failure:
        for questionnaire in prompt.questionnaires:
            verdict = verdicts[questionnaire.metric.key]
            verdict.error, verdict.error_may_pass = message_of(failure), failure.may_pass


def _with_correction(messages: list[Message], correction: list[Message]) -> list[Message]:
    if not tokens.could_vanish_unseen(messages, correction):
        return messages + correction
    # The last message is never dropped, so the case is repeated there.
    echo, feedback = correction
    again = f"{messages[-1]['content']}\n\n{feedback['content']}"
    return [*messages, echo, {**feedback, "content": again}]


def _examine(
    reply: Reply, prompt: Prompt, verifier: Verifier, verdicts: Mapping[str, Verdict]
) -> None:
    whole = read_object(reply.content)
    unusable = why_unusable(reply, whole)
    readable = salvage_object(reply.content) if whole is None else whole
    for place, questionnaire in enumerate(prompt.questionnaires):
        verdict = verdicts[questionnaire.metric.key]
        answers = readable.get(questionnaire.metric.key) if prompt.combined else readable
        if unusable:
            problems = [unusable]
        elif prompt.combined and whole and questionnaire.metric.key in dict(whole.hidden):
            problems = [AttemptProblem(reason=Reason.REPEATED_RULE, detail="It is given twice.")]
        else:
            verdict.findings, problems = verifier.verify(questionnaire, answers)
        claims = claims_in(answers) if problems else {}
        kept = reply.content or reply.refusal
        if len(prompt.questionnaires) > 1 and not problems:
            # Or every metric would store all the others.
            kept = storable(json.dumps({questionnaire.metric.key: answers}, ensure_ascii=False))
        attempt = Attempt(
            reply=kept,
            problems=problems,
            claims={q.key: claims[q.key] for q in questionnaire.questions if q.key in claims},
            prompt_tokens=_portion(reply.prompt_tokens, place, len(prompt.questionnaires)),
            completion_tokens=_portion(reply.completion_tokens, place, len(prompt.questionnaires)),
            seconds=round(reply.seconds, 3),
            shared=place > 0,
        )
        verdict.attempts.append(attempt)


def why_unusable(reply: Reply, whole: Members | None) -> AttemptProblem | None:
    if reply.refusal:
        return AttemptProblem(
            reason=Reason.REFUSED, detail="You refused. The case is only to be judged."
        )
    if reply.cut_off:
        return AttemptProblem(reason=Reason.CUT_OFF, detail="The reply was cut off. Write less.")
    if whole is None:
        return AttemptProblem(
            reason=Reason.NOT_JSON, detail="The reply was not one JSON object alone."
        )
    return None


def _portion(total: int, place: int, parts: int) -> int:
    return total // parts + (place < total % parts)


def _feedback(prompt: Prompt, verdicts: Mapping[str, Verdict], is_last: bool) -> Iterator[str]:
    yield "Code could not accept that reply."
    for questionnaire in prompt.questionnaires:
        metric = f'Metric "{questionnaire.metric.key}". ' if prompt.combined else ""
        for problem in verdicts[questionnaire.metric.key].attempts[-1].problems:
            rule = f'Rule "{problem.rule}": ' if problem.rule else ""
            quote = f"«{problem.quote[:MAX_ECHO]}» " if problem.quote else ""
            yield f"- {metric}{rule}{quote}{problem.detail}"
    yield "Your verdict need not change: if it was right, keep it and mend only what is listed."
    if is_last:  # At temperature 0, the same request would only buy the same reply.
        yield "Two replies have now failed, and this is the last try. Do not repeat that reply."
    yield "Reply again with the whole JSON object."
