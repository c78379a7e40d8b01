"""What the API says about runs. The figures are those of the JSON report."""

from functools import cached_property
from typing import Any

from rest_framework import serializers

from rubrics_app.engine.scoring.correction import CorrectedRate
from runs_app.models import Run
from runs_app.reports.json_report import run_data
from runs_app.trust.corrected import corrected_rates_of


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class RunUsageSerializer(serializers.Serializer[Any]):
    calls = serializers.IntegerField()
    cached = serializers.IntegerField(help_text="Verdicts that needed no call.")
    invalid_attempts = serializers.IntegerField()
    prompt_tokens = serializers.IntegerField()
    completion_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="Null unless every judge has prices.")
    models = _texts()
    adjustments = _texts(help_text="How requests were changed to suit an endpoint.")


class RunSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    url = serializers.URLField(help_text="The run's page.")
    name = serializers.CharField()
    state = serializers.CharField(help_text="running, paused, cancelled, stopped or finished")
    cause = serializers.CharField(help_text="Why it is paused, or waits for its judge.")
    done = serializers.IntegerField(help_text="Results so far, of `total`.")
    total = serializers.IntegerField(help_text="Cases times metrics.")
    gate = serializers.CharField(help_text="PASS, WARN, INCONCLUSIVE or BLOCK, after review.")
    reasons = _texts()
    gate_before_review = serializers.CharField()
    exit_code = serializers.IntegerField(
        help_text="The command's: 0 to ship, 1 for BLOCK, and 3 if unproven."
    )
    rubric = serializers.DictField(help_text="id, name and version, which is null if unpublished.")
    dataset = serializers.DictField(help_text="id, name, version and cases.")
    sample = serializers.DictField(
        allow_null=True,
        help_text="The rows that were kept and left out: `unmatched` by `where`, `undrawn`, or "
        "calls whose messages were `unrecorded`.",
    )
    baseline = serializers.IntegerField(
        allow_null=True, help_text="The id of the run that it is held to."
    )
    pinned = serializers.BooleanField(help_text="It is its rubric's default baseline.")
    accepted = serializers.DateTimeField(allow_null=True, help_text="When it was, as a baseline.")
    labels = serializers.DictField(child=serializers.CharField())
    repeats = serializers.IntegerField()
    combined = serializers.BooleanField()
    use_cache = serializers.BooleanField()
    fail_fast = serializers.BooleanField()
    max_cost = serializers.FloatField(allow_null=True)
    judge = RunUsageSerializer()
    second_opinion = serializers.DictField(
        allow_null=True, help_text="model, overruled and its usage."
    )
    target = serializers.DictField(allow_null=True, help_text="name, latency, tokens and cost.")
    metrics = serializers.DictField(
        child=serializers.DictField(), help_text="As in the JSON report."
    )
    author = serializers.CharField(allow_null=True)
    created = serializers.DateTimeField()
    ended = serializers.DateTimeField(allow_null=True)

    @cached_property
    def _corrected(self) -> dict[int, dict[str, CorrectedRate]]:
        """A list reads those of all its runs at once."""
        shown: Any = self.root.instance
        return corrected_rates_of([shown] if isinstance(shown, Run) else shown)

    def to_representation(self, run: Run) -> dict[str, Any]:
        data = run_data(run, self._corrected[run.pk])
        data["url"] = self.context["request"].build_absolute_uri(run.get_absolute_url())
        data["pinned"] = hasattr(run, "pin")
        data["rubric"]["id"], data["dataset"]["id"] = run.snapshot.rubric_id, run.given_dataset.pk
        data |= {name: getattr(run, name) for name in self.fields.keys() - data.keys()}
        return super().to_representation(data)


class RunProgressSerializer(serializers.Serializer[Any]):
    state = serializers.CharField(help_text="running, paused, cancelled, stopped or finished")
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    gate = serializers.CharField(help_text="It can change while the state is `running`.")
    worker_live = serializers.BooleanField(help_text="A worker is on this run now.")


class RunOutcomeSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    gate = serializers.CharField()
    exit_code = serializers.IntegerField()
    complete = serializers.BooleanField()
    cause = serializers.CharField()
    budget_spent = serializers.BooleanField()
    needs_target_file = serializers.BooleanField(
        help_text="It lacks answers that its caller sends."
    )
    summary = serializers.CharField(help_text="With a terminal's colour codes.")
    annotations = _texts(help_text="Workflow commands for GitHub Actions, if asked for.")


class RunEstimateSerializer(serializers.Serializer[Any]):
    cases = serializers.IntegerField()
    sampled = serializers.IntegerField(
        help_text="With fewer than all cases, figures are scaled up."
    )
    calls = serializers.IntegerField(
        help_text="Still to be made, with canaries and without retries."
    )
    cached = serializers.IntegerField()
    canary_calls = serializers.IntegerField()
    too_large = serializers.IntegerField(help_text="Calls over their judge's largest prompt.")
    prompt_tokens = serializers.IntegerField()
    completion_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="Null unless every judge has prices.")
    combined_saves = serializers.IntegerField(help_text="Tokens.")


class CaseResultsSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(help_text="Its place in the file, from 0.")
    test_trace_id = serializers.CharField(help_text="The case's id.")
    evaluation_metrics = serializers.DictField(
        child=serializers.DictField(), help_text="By metric, as in the JSON report."
    )


class CaseResultsPageSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(
        allow_null=True, help_text="Follow it until it is null: a search may leave a page empty."
    )
    results = CaseResultsSerializer(many=True)


class CastVoteSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    judge = serializers.CharField()
    repeat = serializers.IntegerField()
    cached = serializers.BooleanField()
    retired = serializers.BooleanField(help_text="A reviewer invalidated it.")
    findings = serializers.DictField(
        child=serializers.DictField(), help_text="Empty unless it is valid."
    )
    attempts = serializers.ListField(
        child=serializers.DictField(),
        help_text="Each reply of the judge and, if it was invalid, why.",
    )
    error = serializers.CharField(help_text="Why the judge gave no answer, or blank.")
    note = serializers.CharField(help_text="What the judge was told after an invalidation.")


class RunCaseSerializer(CaseResultsSerializer):
    texts = serializers.DictField(help_text="The output and every other field.")
    messages = serializers.ListField(
        child=serializers.DictField(), help_text="Its chat, as it was saved."
    )
    tags = _texts()
    labels = serializers.DictField(child=serializers.CharField())
    votes = CastVoteSerializer(many=True, help_text="Every verdict, the oldest first.")
