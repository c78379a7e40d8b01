"""The calls by which a client asks a run's target itself, as `run --server --target FILE` does."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import ValidationError
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from rubrics_app.api_input import BodySerializer, refuse_unknown_fields, validated
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.targets.answers import Answer
from rubrics_app.engine.turns import Chat

from ..lifecycle.resume import wait_for_answers
from ..models import Run
from ..results.answers import store_answers, unanswered
from ..results.ledger import ledger_of
from ..results.storage import chunk_size
from .results import OF_ONE_RUN

CHANGE: dict[str, Any] = OF_ONE_RUN | {"write_permission": "runs_app.change_run"}


class QuestionRequestSerializer(BodySerializer):
    cursor = serializers.IntegerField(default=0, min_value=0, max_value=10**9)
    target = serializers.CharField(
        default="", help_text="Its name. Another than the run's is refused."
    )


class QuestionPageSerializer(serializers.Serializer[Any]):
    cursor = serializers.IntegerField(allow_null=True, help_text="For the next page, if any.")
    results = serializers.ListField(
        child=serializers.DictField(), help_text="position, id, fields, tags and messages."
    )
    columns = serializers.ListField(
        child=serializers.CharField(), help_text="Of all the cases. Each has only those it fills."
    )
    json_columns = serializers.ListField(
        child=serializers.CharField(), help_text="The fields whose text spells a JSON value."
    )
    must_read_calls = serializers.BooleanField(help_text="Whether any tool call is under test.")


class AnswersSerializer(BodySerializer):
    answers = serializers.DictField(
        child=serializers.DictField(),
        help_text="By position: `output` or `error`, with any context, tool_calls, messages, "
        "latency_ms, prompt_tokens, completion_tokens and cost.",
    )


class AnsweringActions(viewsets.GenericViewSet[Run]):
    @extend_schema(request=QuestionRequestSerializer, responses=QuestionPageSerializer)
    @action(["POST"], **CHANGE)
    def questions(self, request: Request, pk: int) -> Response:
        """Those with no answer. The first page pauses the run, and reopens those that failed."""
        asked = validated(QuestionRequestSerializer, request.data)
        run, start = self._answered_by_caller(asked["target"]), asked["cursor"]
        if not start:
            wait_for_answers(run)
        stop = min(start + chunk_size(run), run.size)
        questions, _retries = unanswered(run, range(start, stop))
        results = [
            {"position": position, "id": case.id, "fields": case.fields, "tags": case.tags}
            | {"messages": Chat.of(case.messages).messages}
            for position, case in questions.items()
        ]
        page = {"cursor": stop if stop < run.size else None, "results": results}
        page["columns"] = run.given_dataset.columns
        page["must_read_calls"] = run.rubric.tests_calls
        return Response(page | {"json_columns": run.dataset.reading.get("json_columns", [])})

    @extend_schema(request=AnswersSerializer, responses=dict[str, int])
    @action(["POST"], **CHANGE)
    def answers(self, request: Request, pk: int) -> Response:
        """Store answers; the first to each question stands. Then resume the run."""
        given = validated(AnswersSerializer, request.data)["answers"]
        run = self._answered_by_caller()
        answers = {_position(run, key): _answer(key, each) for key, each in given.items()}
        with ledger_of(run.pk) as ledger:
            store_answers(ledger, answers)
        return Response({"received": len(answers)})

    def _answered_by_caller(self, name: str = "") -> Run:
        run = self.get_object()
        if not (run.target and run.target.is_answered_by_caller):
            raise InputError(_("This run was not started with `caller_answers`."))
        if name and name != run.target.name:
            message = _("This run's target is “%(own)s”, not “%(name)s”.")
            raise InputError(message % {"own": run.target.name, "name": name})
        return run


def _position(run: Run, key: str) -> int:
    if key.isascii() and key.isdecimal() and len(key) < 10 and int(key) < run.size:
        return int(key)
    raise serializers.ValidationError({"answers": [_("Each key is the position of a question.")]})


def _answer(key: str, given: dict[str, Any]) -> Answer:
    """A misspelt `output` must not be judged as a blank one."""
    refuse_unknown_fields(given, Answer.model_fields)
    if given.keys().isdisjoint({"output", "error"}):
        problem = _("An answer has `output` or `error`.")
        raise serializers.ValidationError({"answers": {key: [problem]}})
    try:
        return Answer.model_validate(given)
    except ValidationError as error:
        problems = [f"{each['loc'][0]}: {each['msg']}" for each in error.errors()]
        raise serializers.ValidationError({"answers": {key: problems}}) from None
