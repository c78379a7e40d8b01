"""A target's answers, and the figures of the application under test.

A run with a target works on a hidden copy of its question set, where each answer takes its
question's place. Whatever reads `run.dataset` thus sees the cases with that run's answers.
"""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import TARGET_ERROR, Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.stored_messages import joined, stored_message
from rubrics_app.engine.targets.answers import ANSWER_COLUMNS, FIGURES, Answer, amounts_in
from rubrics_app.engine.targets.questions import opening_messages, question_of
from rubrics_app.engine.turns import read_turns
from rubrics_app.engine.values import json_text
from rubrics_app.versions import Author

from ..datasets.cases import all_cases, load_cases, tags_at
from ..datasets.importing import Source, create_dataset, store_cases
from ..datasets.limits import MAX_CASE_BYTES, MAX_NAME_LENGTH, MEGABYTE
from ..datasets.models import Dataset
from ..datasets.reading.chat import Conversation, chat_fields
from ..datasets.storing import HOLD, EncodedCase, copy_cases, encode_case, replace_texts
from ..models import Chunk, Run, StoredAnswer
from .baseline_records import NOT_SHARED, STATUS_OF_LETTER
from .ledger import Ledger
from .storage import Row, at, chunk_size, load_rows

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

Figures = dict[str, float | None]

# The sweep takes a hidden dataset once its lease is over. This one lasts as long as its run.
_WHILE_THE_RUN_LASTS = datetime(9000, 1, 1, tzinfo=UTC)
_LETTER_OF = {status: letter for letter, status in STATUS_OF_LETTER.items()}
SHORTEST_RANDOM_ID = 8
# A check on the output's numbers would find those of a call's id.
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def question_for(target: "Target", case: Case) -> Case:
    return replace(question_of(case), model=_model_of(target))


def _model_of(target: "Target") -> str:
    return target.chat.model if target.chat else ""


def copy_questions(dataset: Dataset, target: "Target") -> Dataset:
    """The copy is swept away unless `keep_copy` follows."""
    copy = Dataset.with_hidden.create(
        name=dataset.name,
        questions=dataset,
        columns=["output"],
        reading=dataset.reading,
        held_until=timezone.now() + HOLD,
    )
    if dataset.chats or any(map(dataset.has_column, ("user_turns", *ANSWER_COLUMNS))):
        store_cases((question_for(target, case) for case in all_cases(dataset)), Source(), copy)
    else:  # There is nothing to take out of them.
        copy_cases(dataset, copy, _model_of(target))
    copy.save()
    return copy


def keep_copy(copy: Dataset) -> None:
    Dataset.with_hidden.filter(pk=copy.pk).update(held_until=_WHILE_THE_RUN_LASTS)


def let_go_of_copy(dataset_id: int) -> None:
    """Leave a run's copy to the sweep. Any other dataset stays as it is."""
    copy = Dataset.with_hidden.filter(pk=dataset_id, held_until=_WHILE_THE_RUN_LASTS)
    copy.update(held_until=timezone.now())


def answered_case(target: "Target", question: Case, answer: Answer) -> Case:
    """As a file of the same exchange would be read, so that both share verdicts and decisions."""
    case = replace(question, fields=dict(question.fields))
    if answer.error:
        case.fields |= {"output": "", TARGET_ERROR: str(answer.error)}
        return case
    opening = opening_messages(target, question)
    if answer.tool_calls or answer.messages:
        answer = _with_steady_ids(answer, question)
    case.fields["output"] = answer.output
    if question.messages or answer.messages or (answer.tool_calls and not answer.output):
        chat = Conversation.read(opening + answer.as_messages())
        case.fields |= chat_fields(chat.turns, None)
        case.messages = chat.chat()
    elif opening[0]["role"] == "system":
        case.fields["system"] = opening[0]["content"]
    case.set_reasoning_aside()
    if answer.context is not None:
        case.fields["context"] = answer.context[0] if len(answer.context) == 1 else answer.context
    if answer.tool_calls is not None:
        case.fields["tool_calls"] = json_text(answer.tool_calls)
    for name in FIGURES:
        if (amount := getattr(answer, name)) is not None:
            case.fields[name] = f"{amount:.10f}".rstrip("0").rstrip(".")
    case.fields = {name: text for name, text in case.fields.items() if text or name == "output"}
    return case


def _with_steady_ids(answer: Answer, question: Case) -> Answer:
    """Providers name each call at random, which would make the same answer a new case each time."""
    calls = (call for turn in read_turns(answer.as_messages()) for call in turn.tool_calls)
    drawn = dict.fromkeys(c.id for c in calls if len(c.id) >= SHORTEST_RANDOM_ID and c.id != c.name)
    earlier = sum(len(turn.tool_calls) for turn in question.messages)
    steady = {each: f"call_{n}".translate(_AS_LETTERS) for n, each in enumerate(drawn, earlier)}

    def renamed(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: renamed(member, str(name)) for name, member in value.items()}
        if isinstance(value, list):
            return list(map(renamed, value))
        is_an_id = isinstance(value, str) and key.lower().endswith("id")
        return steady.get(value, value) if is_an_id else value

    changed = {"messages": renamed(answer.messages), "tool_calls": renamed(answer.tool_calls)}
    return answer.model_copy(update=changed)


def unanswered(run: Run, positions: range) -> tuple[dict[int, Case], set[int]]:
    """The questions among these that have no answer, and which of them have failed before."""
    asked = set(at(run.answers.all(), positions).values_list("position", flat=True))
    left = [position for position in positions if position not in asked]
    cases = load_cases(run.dataset_id, left) if left else {}
    retries = {position for position, case in cases.items() if case.target_error}
    return {position: question_of(case) for position, case in cases.items()}, retries


def store_answers(ledger: Ledger, answers: Mapping[int, Answer]) -> None:
    """The first answer to a case stands, since it may have been judged already."""
    run, target = ledger.run, ledger.run.target
    assert target
    known = set(at(run.answers.all(), list(answers)).values_list("position", flat=True))
    questions = load_cases(run.dataset_id, [each for each in answers if each not in known])
    texts, rows, columns = {}, [], dict.fromkeys(run.dataset.columns)
    for position, stored in questions.items():
        case, texts[position], answer = taken_answer(target, stored, answers[position])
        columns |= dict.fromkeys(case.fields)
        figures = {} if answer.error else {name: getattr(answer, name) for name in FIGURES}
        rows.append(StoredAnswer(run=run, position=position, error=answer.error, **figures))
        run.dataset.add_chat(case, replacing=stored)
    if texts:
        StoredAnswer.objects.bulk_create(rows)
        replace_texts(run.dataset_id, texts)
        run.dataset.columns = list(columns)
        run.dataset.save(update_fields=["columns", "chats", "has_several_replies"])


def taken_answer(target: "Target", stored: Case, given: Answer) -> tuple[Case, EncodedCase, Answer]:
    """The answered case, its text, and the answer as it counts: one too large to store failed."""
    question, answer = question_of(stored), _told_plainly(given)
    text = encode_case(case := answered_case(target, question, answer))
    if text.is_too_large:
        cause = stored_message("target_too_large", limit=MAX_CASE_BYTES // MEGABYTE)
        answer = _told_plainly(Answer.failed(cause))
        text = encode_case(case := answered_case(target, question, answer))
    return case, text, answer


def _told_plainly(answer: Answer) -> Answer:
    """Beside a result, the cause must not read as the judge's."""
    if answer.error:
        return Answer.failed(joined(stored_message("target_failed"), answer.error))
    return answer.model_copy(update={"latency_ms": answer.latency_ms and round(answer.latency_ms)})


def forget_failed_answers(ledger: Ledger) -> None:
    """Their cases become pending again, with chunks. A worker's own chunks are left to it."""
    run = ledger.run
    size, failed = chunk_size(run), run.answers.exclude(error="")
    waiting = {chunk.start: chunk for chunk in run.chunks.filter(metric=None)}
    for start in set(failed.values_list(F("position") / size * size, flat=True)):
        chunk = waiting.get(start) or Chunk(run=run, start=start, stop=min(start + size, run.size))
        if chunk.holder:
            continue
        positions = range(chunk.start, chunk.stop)
        again = list(at(failed, positions).values_list("position", flat=True))
        tags = tags_at(run.dataset_id, positions)
        for row in load_rows(run, again).values():
            ledger.uncount(row, tags[row.position])
            _hand_back_baseline(chunk, run.rubric.metrics[row.metric].key, row)
        at(run.results.all(), again).delete()
        at(failed, again).delete()
        # A worker may claim a stored chunk meanwhile, and must keep its lease.
        chunk.save(update_fields=["baseline", "unfired"] if chunk.pk else None)
    count_figures(run)


def _hand_back_baseline(chunk: Chunk, metric_key: str, row: Row) -> None:
    """What a result knows of the baseline came from its chunk, and its successor needs it too."""
    cases, place = chunk.stop - chunk.start, row.position - chunk.start
    letters = list(chunk.baseline.get(metric_key) or NOT_SHARED * cases)
    letters[place] = _LETTER_OF[row.summary.baseline]
    chunk.baseline[metric_key] = "".join(letters)
    if row.summary.unfired:
        chunk.unfired.setdefault(metric_key, [0] * cases)[place] = row.summary.unfired


def answered_cases(run: Run) -> Iterator[Case]:
    """Every case. One with no answer says so, and is an ERROR wherever it is judged."""
    not_asked = joined(stored_message("target_failed"), stored_message("target_not_asked"))
    for case in all_cases(run.dataset):
        if run.target_settings and "output" not in case.fields:
            case.fields |= {"output": "", TARGET_ERROR: str(not_asked)}
        yield case


def answers_as_dataset(run: Run, name: str = "", author: Author = None) -> Dataset:
    """To judge them again without calling the target."""
    if not run.target:
        raise InputError(_("This run has no target, so its outputs are those of its dataset."))
    name = name or f"{run.dataset.name} - {run.target.name}"[:MAX_NAME_LENGTH]
    return create_dataset(
        answered_cases(run), name=name, author=author, source=Source(run.dataset.sample)
    )


def count_figures(run: Run) -> None:
    """Set `run.figures` from its target's answers. The caller saves the run."""
    answers = list(run.answers.filter(error="").values_list(*FIGURES))
    run.figures = _figures(answers, run.answers.count() - len(answers))


def figures_of(answer: Answer) -> Figures:
    amounts = [] if answer.error else [[getattr(answer, name) for name in FIGURES]]
    return _figures(amounts, int(bool(answer.error)))


def figures_in(dataset: Dataset) -> Figures | None:
    """From a file's own columns. A dataset never changes, so an earlier run's figures hold."""
    if not (dataset.has_column("latency_ms") or dataset.has_column("cost")):
        return None
    if known := dataset.runs.exclude(figures=None).values_list("figures", flat=True).first():
        return dict(known)
    names = [name if dataset.has_column(name) else "" for name in FIGURES]
    rows, failed = [], 0
    for case in all_cases(dataset):
        if case.target_error:
            failed += 1
        else:
            rows.append([case.text(name) if name else "" for name in names])
    columns = map(amounts_in, zip(*rows, strict=True))
    figures = _figures(list(zip(*columns, strict=True)), failed)
    return figures if figures["timed"] or figures["cost"] is not None else None


def _figures(answers: Sequence[Sequence[float | None]], failed: int) -> Figures:
    def given(name: str) -> list[float]:
        index = FIGURES.index(name)
        return [amount for each in answers if (amount := each[index]) is not None]

    latencies = sorted(given("latency_ms"))
    return {
        "answers": len(answers),
        "failed": failed,
        "timed": len(latencies),
        "median_ms": statistics.median(latencies) if latencies else None,
        # The nearest rank: a time that some answer really took.
        "p95_ms": latencies[math.ceil(len(latencies) * 95 / 100) - 1] if latencies else None,
        "prompt_tokens": _total(given("prompt_tokens"), 0),
        "completion_tokens": _total(given("completion_tokens"), 0),
        "cost": _total(given("cost"), 10),
    }


def _total(amounts: Sequence[float], places: int) -> float | None:
    return round(math.fsum(amounts), places or None) if amounts else None
