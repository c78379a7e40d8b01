from typing import Any

from rest_framework import serializers

from rubrics_app.engine.case import Case

from ..api.orders import JudgeField
from ..datasets.reading.parsing import CaseParser
from ..datasets.reading.records import Options, Place, Record
from .forms import checked_size


class CaseField(serializers.DictField):
    def to_internal_value(self, data: Any) -> Any:
        record = Record(Place("case", 1), super().to_internal_value(data))
        case: Case = CaseParser(Options("case.json")).case(record)
        return checked_size(case)


class TrialSerializer(serializers.Serializer[Any]):
    judge = JudgeField(default=None, help_text="A stored judge's id or name, for rules in words.")
    metric = serializers.CharField(
        default=None, help_text="One metric's key. The others may then be unfinished."
    )


class CaseTrialSerializer(TrialSerializer):
    case = CaseField(help_text="As a line of a JSON Lines file would give it.")


class TrialQuoteSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    kind = serializers.CharField(help_text="violation, proof or source.")
    field = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField()


class TrialResultSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    final_status = serializers.CharField()
    score = serializers.IntegerField(allow_null=True)
    judge_rationale = serializers.CharField()
    fired = serializers.ListField(child=serializers.CharField())
    quotes = TrialQuoteSerializer(many=True)
    attempts = serializers.ListField(child=serializers.DictField())
    messages = serializers.ListField(child=serializers.DictField(), help_text="The prompt sent.")
    schema = serializers.DictField(allow_null=True)


class SampleResultSerializer(TrialResultSerializer):
    kind = serializers.CharField(help_text="example or canary.")
    rule = serializers.CharField()
    case = serializers.DictField()
    should_fire = serializers.BooleanField()
    as_stated = serializers.BooleanField(allow_null=True, help_text="Null if it is undecided.")
