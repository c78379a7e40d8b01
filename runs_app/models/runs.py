"""A run: its settings, its counts and the gate that they give."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric.model import Metric, Rubric
from rubrics_app.engine.scoring.canaries import Canary, CanaryState
from rubrics_app.engine.scoring.gate import (
    GateReason,
    GateResult,
    Level,
    falls_short_of_baseline,
    reasons_against,
)
from rubrics_app.engine.scoring.tally import StatusTally, Tally
from rubrics_app.engine.stored_messages import translated
from rubrics_app.models import MessageField, Snapshot, Version
from rubrics_app.projects import InProject, ProjectManager

from ..datasets.models import Dataset

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

# Raise it when `results/recount.py` has something new to work out for the runs already stored.
COUNTS_VERSION = 1
# The rows of an unstored run are numbered from here on.
LAST_STORED_ID = 2**40


class State(models.TextChoices):
    RUNNING = "running", _("Running")
    PAUSED = "paused", _("Paused")
    CANCELLED = "cancelled", _("Cancelled")
    STOPPED = "stopped", _("Stopped early")
    FINISHED = "finished", _("Finished")
    DELETING = "deleting", _("Being deleted")


class ShownRuns(ProjectManager["Run"]):
    shown = ~models.Q(state=State.DELETING)


class Run(InProject):
    name = models.CharField(max_length=200, blank=True)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="runs")
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="runs")
    size = models.PositiveIntegerField()
    judges = models.JSONField(default=list, help_text="Each endpoint as it was at launch.")
    second_judge = models.JSONField(null=True, help_text="The endpoint for a second opinion.")
    target_settings = models.JSONField(null=True, help_text="As at launch, without its key.")
    repeats = models.PositiveSmallIntegerField(default=1)
    combined = models.BooleanField(default=False)
    use_cache = models.BooleanField(default=True)
    fail_fast = models.BooleanField(default=False)
    is_draft_test = models.BooleanField(default=False, help_text="It tests a draft against labels.")
    max_cost = models.FloatField(null=True)
    baseline = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # Results keep the baseline's statuses, so the gate stands even if that run is deleted.
    has_baseline = models.BooleanField(default=False)
    accepted = models.DateTimeField(null=True, help_text="When a person let it be a baseline.")
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    # A client that repeats its request with the same key gets the same run.
    request_key = models.CharField(max_length=200, null=True, blank=True, db_index=True)  # noqa: DJ001
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    cause = MessageField(blank=True, help_text="Why it is paused.")
    # Its key may exist only in that command's environment, so workers leave it alone.
    in_command = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True)

    # The ledger keeps all of these in step with the results.
    gate = models.CharField(max_length=12, default=Level.INCONCLUSIVE.value)
    cost = models.FloatField(default=0)
    counts = models.JSONField(default=dict, help_text="By metric.")
    tag_counts = models.JSONField(default=dict, help_text="By tag, metric and status.")
    counts_version = models.SmallIntegerField(default=COUNTS_VERSION, db_default=0, db_index=True)
    usage = models.JSONField(default=list, help_text="For each judge, by metric.")
    figures = models.JSONField(null=True, help_text="The tested application's. See `answers`.")
    canary_states = models.JSONField(default=list)
    adjustments = models.JSONField(default=list, help_text="What an endpoint made us change.")

    objects: ClassVar[ShownRuns] = ShownRuns()
    with_hidden: ClassVar[ProjectManager[Self]] = ProjectManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["request_key", "project"], name="one_run_for_a_request")
        ]
        indexes = [models.Index(fields=["project", "id"], name="runs_of_project")]

    def __str__(self) -> str:
        return self.name or gettext("Run %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def rubric(self) -> Rubric:
        return self.snapshot.definition

    @property
    def endpoints(self) -> list[Endpoint]:
        return [Endpoint.model_validate(judge) for judge in self.judges]

    @property
    def all_judges(self) -> list[dict[str, Any]]:
        """With the second judge last. Votes, canaries and usage number them so."""
        return [*self.judges, *filter(None, [self.second_judge])]

    @property
    def all_endpoints(self) -> list[Endpoint]:
        return [Endpoint.model_validate(judge) for judge in self.all_judges]

    def is_second(self, judge: int | None) -> bool:
        return judge == len(self.judges)

    def second_canaries(self, metric: Metric) -> list[Canary]:
        """Those that the second judge must catch before it may overrule on this metric."""
        return [c for c in self.canaries if self.is_second(c.judge) and c.guards(metric)]

    @property
    def first_canaries(self) -> list[Canary]:
        return [canary for canary in self.canaries if not self.is_second(canary.judge)]

    @cached_property
    def target(self) -> "Target | None":
        if not self.target_settings:
            return None
        from rubrics_app.engine.targets.model import Target

        return Target.model_validate(self.target_settings)

    @property
    def given_dataset(self) -> Dataset:
        """The one that was chosen. With a target, `dataset` is a copy that holds the answers."""
        return self.dataset.listed

    @property
    def votes_asked(self) -> int:
        return len(self.judges) * self.repeats

    @property
    def votes_for_a_case(self) -> int:
        """At most. Where code alone decides, a result counts as one."""
        return len(self.rubric.metrics) * max(1, self.votes_asked)

    @property
    def tallies(self) -> list[Tally]:
        return [self.tally(key) for key in self.rubric.by_key]

    def tally(self, metric_key: str) -> Tally:
        return Tally(self.rubric.by_key[metric_key], self.size, self.counts.get(metric_key, {}))

    def tag_tally(self, metric_key: str, tag: str, cases: int = 0) -> StatusTally:
        """For a tag in `tag_counts`. Only `pending` and `counted` need to know its `cases`."""
        return StatusTally(cases, self.tag_counts[tag].get(metric_key, {}))

    @property
    def canaries(self) -> list[Canary]:
        stored = (Canary(*canary) for canary in self.canary_states)
        return [canary._replace(state=CanaryState(canary.state)) for canary in stored]

    @property
    def total(self) -> int:
        return self.size * len(self.rubric.metrics)

    @property
    def done(self) -> int:
        return sum(tally.done for tally in self.tallies)

    @property
    def is_complete(self) -> bool:
        return self.state in (State.FINISHED, State.STOPPED)

    def usage_of(self, metric_key: str | None = None, judge: int | None = None) -> Counter[str]:
        """Calls, tokens and the like (see `Ledger.spend`), summed over what is not named."""
        total: Counter[str] = Counter()
        for by_metric in self.usage if judge is None else [self.usage[judge]]:
            for key, counts in by_metric.items():
                if metric_key in (None, key):
                    total.update(counts)
        return total

    @property
    def is_priced(self) -> bool:
        """With any judge unpriced, a sum would understate the cost."""
        return all(endpoint.is_priced for endpoint in self.all_endpoints)

    def cost_of(self, metric_key: str | None = None, judge: int | None = None) -> float:
        return sum(
            endpoint.cost(used["prompt_tokens"], used["completion_tokens"])
            for index, endpoint in enumerate(self.all_endpoints)
            if judge in (None, index) and (used := self.usage_of(metric_key, index))
        )

    def whole_cost(self, metric_key: str | None = None, judge: int | None = None) -> float | None:
        """None if a judge in question has no prices, or reported no tokens for its calls."""
        for index, endpoint in enumerate(self.all_endpoints):
            if judge in (None, index):
                if not endpoint.is_priced:
                    return None
                used = self.usage_of(None, index)
                if used["calls"] and not used["prompt_tokens"]:
                    return None
        return self.cost_of(metric_key, judge)

    def gate_result(self, before_review: bool = False) -> GateResult:
        reasons, canaries = [], self.first_canaries
        if not self.is_complete:
            text = translated(self.cause) or gettext("the run has not finished")
            reasons.append(GateReason(Level.INCONCLUSIVE, "", text))
        for tally in self.tallies:
            counted = tally.before_review() if before_review else tally
            reasons += reasons_against(counted, canaries, self.has_baseline)
        if self.second_judge:
            reasons += filter(None, map(self._doubt_about_second, self.rubric.metrics))
        return GateResult.of(reasons)

    def _doubt_about_second(self, metric: Metric) -> GateReason | None:
        """The first judge's verdicts hold without it, so this only warns."""
        states = {canary.state for canary in self.second_canaries(metric)}
        if CanaryState.MISSED in states:
            text = gettext("the second judge did not catch a canary, so it overruled nothing")
        elif CanaryState.UNDECIDED in states:
            text = gettext("the second judge gave no verdict on a canary, so it overruled nothing")
        else:
            return None
        return GateReason(Level.WARN, metric.key, text, "canary")

    @property
    def is_in_history(self) -> bool:
        """Python may not store one. It then has no page, and its number means nothing."""
        return 0 < self.pk <= LAST_STORED_ID

    @property
    def is_held_back(self) -> bool:
        """Whether its labels pass it over as a baseline, lest a retry be compared with it."""
        can_be = self.has_baseline and not self.accepted
        return can_be and any(map(falls_short_of_baseline, self.tallies))

    @property
    def exit_code(self) -> int:
        if not self.is_complete or self.gate == Level.INCONCLUSIVE:
            return 3
        return 1 if self.gate == Level.BLOCK else 0


class RunLabel(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="labels", db_index=False)
    key = models.CharField(max_length=200)
    value = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_label")]
        indexes = [models.Index(fields=["key", "value", "run"], name="labelled_runs")]


class PinnedBaseline(InProject):
    rubric = models.OneToOneField("rubrics_app.Rubric", models.CASCADE, related_name="baseline")
    run = models.OneToOneField(Run, models.CASCADE, related_name="pin")
