"""The database is the record of work: what is left to do, and who is doing it."""

import json
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models

from rubrics_app.projects import InProject


class Chunk(models.Model):
    """A range of a run's cases that is still to be done. It is deleted once it is."""

    run = models.ForeignKey("runs_app.Run", models.CASCADE, related_name="chunks", db_index=False)
    start = models.IntegerField()
    stop = models.IntegerField()
    # Set when a reviewer waits for one result. Such work goes on whatever the run's state.
    metric = models.SmallIntegerField(null=True)
    baseline = models.JSONField(default=dict, help_text="By metric, a status letter for each case.")
    unfired = models.JSONField(default=dict, help_text="By metric, `Result.unfired` of each case.")
    holder = models.CharField(max_length=32, blank=True)
    expires = models.FloatField(default=0)

    class Meta:
        indexes = [models.Index(fields=["run", "start"], name="chunk_order")]


class ArrivedAnswer(models.Model):
    """A target's answer, for the moment until it is in the run's cases. It outlives a crash."""

    run = models.ForeignKey("runs_app.Run", models.CASCADE, related_name="+")
    position = models.IntegerField()
    content = models.TextField()


class Seat(models.Model):
    """One holder's share of a judge's concurrency, which all workers divide among them."""

    judge = models.CharField(max_length=32)
    holder = models.CharField(max_length=32)
    slots = models.PositiveIntegerField(default=0)
    expires = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "holder"], name="one_seat")]


class RateLimit(models.Model):
    """When a judge with `requests_per_minute` may next be called, by anyone."""

    judge = models.CharField(max_length=32, unique=True)
    next_call = models.FloatField(default=0)


class Suggestion(InProject):
    """What a judge was asked to propose, and what it did. Only a person's choice applies it."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.WAITING, State.RUNNING)

    subject = models.CharField(max_length=200, db_index=True, help_text="Such as policy:12.")
    given_json = models.TextField()
    result_json = models.TextField(default="null")
    # It is cleared at the end, so that only a request that is still open cannot be made twice.
    request_key = models.CharField(max_length=32, null=True, blank=True)  # noqa: DJ001
    judge = models.ForeignKey("rubrics_app.Judge", models.SET_NULL, null=True, related_name="+")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    language = models.CharField(max_length=10)
    created = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    expires = models.FloatField(default=0)
    progress = models.TextField(blank=True)
    error = models.TextField(blank=True)
    tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True, help_text="Null if the judge has no prices.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["request_key", "project"], name="one_open_suggestion")
        ]

    @property
    def kind(self) -> str:
        """`tasks.py` has a function for each."""
        return self.subject.partition(":")[0]

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @cached_property
    def given(self) -> Any:
        return json.loads(self.given_json)

    @property
    def result(self) -> Any:
        return json.loads(self.result_json)
