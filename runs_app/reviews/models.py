from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from rubrics_app.engine.standing import Review, ReviewState


class Action(models.TextChoices):
    CONFIRM = "confirm", _("Confirm")
    OVERTURN = "overturn", _("Overturn")
    INVALIDATE = "invalidate", _("Invalidate")
    UNDO = "undo", _("Undo")


class Complaint(models.TextChoices):
    IRRELEVANT_QUOTE = "irrelevant_quote", _("Irrelevant quote")
    MISREAD_RULE = "misread_rule", _("Misread rule")
    MISSED_VIOLATION = "missed_violation", _("Missed violation")
    OTHER = "other", _("Other")


_STATES: dict[str, ReviewState] = {
    Action.CONFIRM: ReviewState.CONFIRMED,
    Action.OVERTURN: ReviewState.OVERTURNED,
    Action.INVALIDATE: ReviewState.INVALIDATED,
}


class Decision(models.Model):
    """What a person made of a result. Rows are only added, and outlive their run."""

    case_digest = models.CharField(max_length=32)
    metric_digest = models.CharField(max_length=32)
    action = models.CharField(max_length=10, choices=Action)
    status = models.CharField(max_length=7, blank=True)
    score = models.SmallIntegerField(null=True)
    fired = models.BigIntegerField(default=0)
    waived = models.BigIntegerField(default=0)
    reason = models.CharField(max_length=20, choices=Complaint, blank=True)
    note = models.TextField(blank=True)
    evidence_start = models.PositiveIntegerField(null=True)
    evidence_end = models.PositiveIntegerField(null=True)
    # The result was offered at random, so this label can measure what the judge misses.
    sampled = models.BooleanField(default=False)
    # The decision that this one replaces or, for an undo, the one that holds again.
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    run = models.ForeignKey("runs_app.Run", models.SET_NULL, null=True, related_name="decisions")
    position = models.PositiveIntegerField()
    case_key = models.CharField(max_length=200)
    metric = models.CharField(max_length=64)
    judged_status = models.CharField(max_length=7)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["metric_digest", "case_digest"], name="decision_subject")]

    def get_absolute_url(self) -> str:
        """The case that it was made on, for as long as that run exists."""
        return f"{reverse('run-case', args=[self.run_id, self.position])}?metric={self.metric}"

    @property
    def review(self) -> Review:
        return Review(_STATES[self.action], self.score, self.fired, self.waived)

    def carried_forward(self) -> "Decision | None":
        """What holds in other runs while this is the latest decision on its subject."""
        if self.action in (Action.CONFIRM, Action.OVERTURN):
            return self
        # Invalidating the verdict behind an overturned check leaves that check overturned.
        if self.previous and (self.action == Action.UNDO or self.waived):
            return self.previous.carried_forward()
        return None
