"""What a run stores for each case. Text stays out of the tables that pages scan."""

from django.db import models

from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.models import MessageField

from .decisions import Decision
from .runs import Run


class AbsentCases(models.Model):
    """Cases that the baseline decided and the run lacks. They outlive the baseline."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="absent_cases")
    metric = models.CharField(max_length=64)
    ids = models.TextField(help_text="A JSON list, in the baseline's order.")
    last_known = models.TextField(
        db_default="{}", help_text="JSON: the status letter of each case lost now or before, by id."
    )


class Result(models.Model):
    """One case under one metric. A pending result has no row. `ResultSummary` has the columns."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results", db_index=False)
    position = models.IntegerField()
    metric = models.SmallIntegerField(help_text="Its place in the rubric.")
    status = models.CharField(max_length=7)
    score = models.SmallIntegerField(null=True)
    low = models.SmallIntegerField()
    high = models.SmallIntegerField()
    applied = models.BigIntegerField()
    fired = models.BigIntegerField()
    judged_status = models.CharField(max_length=7)
    judged_score = models.SmallIntegerField(null=True)
    panel = models.CharField(max_length=10)
    flipped = models.BooleanField()
    split = models.BooleanField()
    unstable = models.BigIntegerField()
    dissent = models.TextField(default="")
    overruled = models.BooleanField(db_default=False)
    unanswered = models.BooleanField(db_default=False)
    review = models.CharField(max_length=11)
    blank = models.BigIntegerField(db_default=0)
    carried = models.BooleanField()
    baseline = models.CharField(max_length=7)
    judged_fired = models.BigIntegerField(db_default=0)
    unfired = models.BigIntegerField(db_default=0)
    label = models.CharField(max_length=4)
    checks = models.TextField(help_text="JSON of what the code checks found, if anything.")
    decision = models.ForeignKey(
        Decision, models.PROTECT, null=True, related_name="+", db_index=False
    )
    reopened = models.BooleanField(help_text="It waits for the judge again.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "position", "metric"], name="one_result")
        ]
        indexes = [
            models.Index(fields=["run", "metric", "status", "position"], name="result_status"),
            models.Index(
                fields=["run", "metric", "status", "fired", "position"],
                condition=models.Q(status="FAIL"),
                name="result_failed",
            ),
            models.Index(
                fields=["run", "position"],
                condition=models.Q(flipped=True) | models.Q(split=True),
                name="result_doubted",
            ),
            models.Index(
                fields=["run", "position"],
                condition=models.Q(overruled=True),
                name="result_overruled",
            ),
            models.Index(
                fields=["run", "position"],
                condition=models.Q(decision__isnull=False),
                name="result_reviewed",
            ),
            models.Index(
                fields=["run", "metric", "label", "position"],
                condition=models.Q(label__gt=""),
                name="result_labelled",
            ),
        ]


class StoredAnswer(models.Model):
    """That a run's target was asked a case, and what that took. The text is in the run's cases."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="answers", db_index=False)
    position = models.IntegerField()
    error = MessageField(blank=True)
    latency_ms = models.FloatField(null=True)
    prompt_tokens = models.BigIntegerField(null=True)
    completion_tokens = models.BigIntegerField(null=True)
    cost = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_answer")]


class StoredVerdict(models.Model):
    """A verdict with its evidence and attempts. It is also the cache entry."""

    cache_key = models.CharField(max_length=32, db_index=True)
    reusable = models.BooleanField(help_text="Valid, and not invalidated by a reviewer.")
    content = models.TextField()

    @property
    def verdict(self) -> Verdict:
        return Verdict.model_validate_json(self.content)


class Vote(models.Model):
    """A verdict's part in a result. For each judge and repeat, the latest unretired one counts."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="votes", db_index=False)
    position = models.IntegerField(help_text="Canaries count down from -1.")
    metric = models.SmallIntegerField()
    judge = models.SmallIntegerField()
    repeat = models.SmallIntegerField()
    verdict = models.ForeignKey(StoredVerdict, models.DO_NOTHING, related_name="votes")
    cached = models.BooleanField()
    retired_by = models.ForeignKey(
        Decision, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        indexes = [models.Index(fields=["run", "position", "metric"], name="vote_result")]
