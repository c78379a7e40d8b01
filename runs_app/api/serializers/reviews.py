from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from rubrics_app.api_input import BodySerializer
from rubrics_app.engine.judging.verdict import DECIDED
from runs_app.models import Action, Complaint, Decision
from runs_app.reviews.deciding import MAX_NOTE, MOST_AT_ONCE
from runs_app.reviews.queue import Tier
from runs_app.reviews.sampling import LARGEST_SAMPLE, SAMPLE_SIZE


def _note() -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=MAX_NOTE)


class EvidenceSerializer(BodySerializer):
    """Code-point offsets into the output."""

    start = serializers.IntegerField(min_value=0)
    end = serializers.IntegerField(min_value=1)


class ReviewedResultSerializer(BodySerializer):
    case = serializers.CharField(trim_whitespace=False, help_text="The case's id.")
    metric = serializers.CharField()
    seen = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="From the queue or an earlier answer. If the result has changed since, "
        "nothing is decided. It is needed where someone else decided the case in "
        "another run.",
    )

    # An item of the queue can be sent back as it was read.
    also_known = ("item", "tier", "decided_elsewhere", "texts", "result")


class ReviewSerializer(ReviewedResultSerializer):
    action = serializers.ChoiceField(Action.choices)
    note = _note()
    status = serializers.CharField(
        default="",
        allow_blank=True,
        help_text=f"To overturn: {' or '.join(DECIDED)}. "
        "By default, the opposite of a binary result's verdict before review.",
    )
    rule = serializers.CharField(
        default="", allow_blank=True, help_text="To overturn: the rule that should have fired."
    )
    evidence = EvidenceSerializer(
        required=False,
        allow_null=True,
        help_text="To overturn: code points of the text under test.",
    )
    reason = serializers.ChoiceField(
        Complaint.choices,
        default=Complaint.OTHER.value,
        help_text="To invalidate: why. The judge is told, with the note.",
    )
    item = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="From the queue. With it, a pass that the queue drew is recorded as sampled.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("evidence") and attrs["action"] != Action.OVERTURN:
            raise serializers.ValidationError({"evidence": _("Only an overturn takes evidence.")})
        return attrs


class BulkConfirmSerializer(BodySerializer):
    results = serializers.ListField(
        child=ReviewedResultSerializer(), min_length=1, max_length=MOST_AT_ONCE
    )
    note = _note()


class DecisionSerializer(serializers.ModelSerializer[Decision]):
    case = serializers.CharField(source="case_key")
    action = serializers.CharField()
    reason = serializers.CharField()
    author = serializers.CharField(allow_null=True)

    class Meta:
        model = Decision
        fields = [
            "id",
            "run",
            "case",
            "metric",
            "action",
            "status",
            "score",
            "judged_status",
            "reason",
            "note",
            "evidence_start",
            "evidence_end",
            "sampled",
            "author",
            "created",
        ]
        extra_kwargs = {
            "judged_status": {"help_text": "The status before review."},
            "sampled": {"help_text": "It is of a pass that the queue drew at random."},
        }


def _decided_elsewhere() -> DecisionSerializer:
    about = "The decision in force on this case and metric, if this result does not show it."
    return DecisionSerializer(allow_null=True, help_text=about)


class GateNowSerializer(serializers.Serializer[Any]):
    gate = serializers.CharField()
    reasons = serializers.ListField(child=serializers.CharField())
    gate_before_review = serializers.CharField()


class ReviewAnswerSerializer(GateNowSerializer):
    decision = DecisionSerializer()
    replaced = DecisionSerializer(allow_null=True, help_text="The one that was in force before.")
    decided_elsewhere = _decided_elsewhere()
    result = serializers.DictField(help_text="As in the JSON report.")
    seen = serializers.CharField(help_text="To send with the next decision on this result.")


class RefusalSerializer(serializers.Serializer[Any]):
    case = serializers.CharField()
    metric = serializers.CharField()
    detail = serializers.CharField()


class BulkAnswerSerializer(GateNowSerializer):
    confirmed = serializers.IntegerField()
    refused = RefusalSerializer(many=True)


class QueueQuerySerializer(serializers.Serializer[Any]):
    metric = serializers.CharField(default="", allow_blank=True)
    after = serializers.CharField(default="", allow_blank=True, help_text="An `item`.")
    page_size = serializers.IntegerField(default=20, min_value=1, max_value=MOST_AT_ONCE)
    sample = serializers.IntegerField(
        default=SAMPLE_SIZE,
        min_value=0,
        max_value=LARGEST_SAMPLE,
        help_text="How many passes of each judged metric to sample.",
    )


class QueueItemSerializer(serializers.Serializer[Any]):
    item = serializers.CharField(help_text="Send it with the decision, as you do `seen`.")
    tier = serializers.ChoiceField(
        [tier.name.lower() for tier in Tier], help_text="Its part of the queue."
    )
    case = serializers.CharField()
    metric = serializers.CharField()
    seen = serializers.CharField()
    decided_elsewhere = _decided_elsewhere()
    texts = serializers.DictField(help_text="The output, and the fields that the metric reads.")
    result = serializers.DictField(help_text="As in the JSON report.")


class QueuePageSerializer(serializers.Serializer[Any]):
    left = serializers.DictField(child=serializers.IntegerField(), help_text="By tier.")
    next = serializers.URLField(allow_null=True)
    results = QueueItemSerializer(many=True)
