"""What the API says about runs. The figures are those of the JSON report."""

from functools import cached_property
from typing import Any

from rest_framework import serializers as fields

from rubrics_app.engine.scoring.correction import CorrectedRate
from runs_app.models import Run
from runs_app.reports.json_report import run_data
from runs_app.trust.corrected import corrected_rates_of

Shape = fields.Serializer[Any]


def _texts(**options: Any) -> fields.ListField:
    return fields.ListField(child=fields.CharField(), **options)


class RunUsageSerializer(Shape):
    calls = fields.IntegerField()
    cached = fields.IntegerField(help_text="Verdicts that needed no call.")
    invalid_attempts = fields.IntegerField()
    prompt_tokens = fields.IntegerField()
    completion_tokens = fields.IntegerField()
    cost = fields.FloatField(allow_null=True, help_text="Null unless every judge has prices.")
    models = _texts()
    adjustments = _texts(help_text="How requests were changed to suit an endpoint.")


class RunSerializer(Shape):
    id = fields.IntegerField()
    url = fields.URLField(help_text="The run's page.")
    name = fields.CharField()
    state = fields.CharField(help_text="running, paused, cancelled, stopped or finished")
    cause = fields.CharField(help_text="Why it is paused, or waits for its judge.")
    done = fields.IntegerField(help_text="Results so far, of `total`.")
    total = fields.IntegerField(help_text="Cases times metrics.")
    gate = fields.CharField(help_text="PASS, WARN, INCONCLUSIVE or BLOCK, after review.")
    reasons = _texts()
    gate_before_review = fields.CharField()
    exit_code = fields.IntegerField(
        help_text="The command's: 0 to ship, 1 for BLOCK, and 3 if unproven."
    )
    rubric = fields.DictField(help_text="id, name and version, which is null if unpublished.")
    dataset = fields.DictField(help_text="id, name, version and cases.")
    sample = fields.DictField(
        allow_null=True,
        help_text="The rows that were kept and left out: `unmatched` by `where`, `undrawn`, or "
        "calls whose messages were `unrecorded`.",
    )
    baseline = fields.IntegerField(
        allow_null=True, help_text="The id of the run that it is held to."
    )
    pinned = fields.BooleanField(help_text="It is its rubric's default baseline.")
    accepted = fields.DateTimeField(allow_null=True, help_text="When it was, as a baseline.")
    labels = fields.DictField(child=fields.CharField())
    repeats = fields.IntegerField()
    combined = fields.BooleanField()
    use_cache = fields.BooleanField()
    fail_fast = fields.BooleanField()
    max_cost = fields.FloatField(allow_null=True)
    judge = RunUsageSerializer()
    second_opinion = fields.DictField(allow_null=True, help_text="model, overruled and its usage.")
    target = fields.DictField(allow_null=True, help_text="name, latency, tokens and cost.")
    metrics = fields.DictField(child=fields.DictField(), help_text="As in the JSON report.")
    author = fields.CharField(allow_null=True)
    created = fields.DateTimeField()
    ended = fields.DateTimeField(allow_null=True)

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


class RunProgressSerializer(Shape):
    state = fields.CharField(help_text="running, paused, cancelled, stopped or finished")
    done = fields.IntegerField()
    total = fields.IntegerField()
    gate = fields.CharField(help_text="It can change while the state is `running`.")
    worker_live = fields.BooleanField(help_text="A worker is on this run now.")


class RunOutcomeSerializer(Shape):
    id = fields.IntegerField()
    gate = fields.CharField()
    exit_code = fields.IntegerField()
    complete = fields.BooleanField()
    cause = fields.CharField()
    budget_spent = fields.BooleanField()
    needs_target_file = fields.BooleanField(help_text="It lacks answers that its caller sends.")
    summary = fields.CharField(help_text="With a terminal's colour codes.")
    annotations = _texts(help_text="Workflow commands for GitHub Actions, if asked for.")


class RunEstimateSerializer(Shape):
    cases = fields.IntegerField()
    sampled = fields.IntegerField(help_text="With fewer than all cases, figures are scaled up.")
    calls = fields.IntegerField(help_text="Still to be made, with canaries and without retries.")
    cached = fields.IntegerField()
    canary_calls = fields.IntegerField()
    too_large = fields.IntegerField(help_text="Calls over their judge's largest prompt.")
    prompt_tokens = fields.IntegerField()
    completion_tokens = fields.IntegerField()
    cost = fields.FloatField(allow_null=True, help_text="Null unless every judge has prices.")
    combined_saves = fields.IntegerField(help_text="Tokens.")


class CaseResultsSerializer(Shape):
    position = fields.IntegerField(help_text="Its place in the file, from 0.")
    test_trace_id = fields.CharField(help_text="The case's id.")
    evaluation_metrics = fields.DictField(
        child=fields.DictField(), help_text="By metric, as in the JSON report."
    )


class CaseResultsPageSerializer(Shape):
    next = fields.URLField(
        allow_null=True, help_text="Follow it until it is null: a search may leave a page empty."
    )
    results = CaseResultsSerializer(many=True)


class CastVoteSerializer(Shape):
    metric = fields.CharField()
    judge = fields.CharField()
    repeat = fields.IntegerField()
    cached = fields.BooleanField()
    retired = fields.BooleanField(help_text="A reviewer invalidated it.")
    findings = fields.DictField(child=fields.DictField(), help_text="Empty unless it is valid.")
    attempts = fields.ListField(
        child=fields.DictField(), help_text="Each reply of the judge and, if it was invalid, why."
    )
    error = fields.CharField(help_text="Why the judge gave no answer, or blank.")
    note = fields.CharField(help_text="What the judge was told after an invalidation.")


class RunCaseSerializer(CaseResultsSerializer):
    texts = fields.DictField(help_text="The output and every other field.")
    messages = fields.ListField(child=fields.DictField(), help_text="Its chat, as it was saved.")
    tags = _texts()
    labels = fields.DictField(child=fields.CharField())
    votes = CastVoteSerializer(many=True, help_text="Every verdict, the oldest first.")
