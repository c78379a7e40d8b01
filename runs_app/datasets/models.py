import zlib
from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import models as db
from django.urls import reverse
from django.utils import timezone

from rubrics_app.engine.case import Case, squash
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.projects import InProject, ProjectManager

from .limits import MAX_NAME_LENGTH
from .reading.records import reading_notes, sample_note


def has_several_replies(case: Case) -> bool:
    return sum(turn.role == "assistant" for turn in case.messages) > 1


class CompleteDatasets(ProjectManager["Dataset"]):
    shown = db.Q(version__isnull=False)


class Dataset(InProject):
    """One version of a set of cases. It never changes once it is shown."""

    name = db.CharField(max_length=MAX_NAME_LENGTH)
    # A dataset without a version is hidden: it is being imported or deleted, or is a run's copy.
    version = db.PositiveIntegerField(null=True)
    size = db.PositiveIntegerField(default=0)
    chats = db.PositiveIntegerField(default=0, help_text="How many cases have messages.")
    has_several_replies = db.BooleanField(default=False, help_text="In any one chat.")
    largest_case = db.PositiveIntegerField(default=0, help_text="In bytes.")
    columns = db.JSONField(default=list, help_text="The names of the cases' fields.")
    tags = db.JSONField(default=dict, help_text="How many cases have each tag.")
    models = db.JSONField(default=list, help_text="The models that wrote the outputs.")
    labelled = db.JSONField(default=dict, help_text="How many cases are labelled, by metric.")
    # Where two datasets have the same ids in the same order, their positions pair up.
    ids_digest = db.CharField(max_length=32)
    digest = db.CharField(max_length=32)
    # Of the file's bytes and the options it was read with, to skip a repeated import.
    source_digest = db.CharField(max_length=32)
    reading = db.JSONField(default=dict, help_text="How its file was read. See `Layout.as_data`.")
    is_draft_test = db.BooleanField(default=False, help_text="The next test replaces it.")
    # Set on the hidden copy that holds one run's answers. See `results.answers`.
    questions = db.ForeignKey("self", db.SET_NULL, null=True, related_name="+")
    author = db.ForeignKey(settings.AUTH_USER_MODEL, db.SET_NULL, null=True, related_name="+")
    created = db.DateTimeField(default=timezone.now)
    # The lease of whoever is importing or removing a hidden dataset. Past it, the sweep takes over.
    held_until = db.DateTimeField(default=timezone.now)

    objects: ClassVar[CompleteDatasets] = CompleteDatasets()
    with_hidden: ClassVar[ProjectManager[Self]] = ProjectManager()

    class Meta:
        constraints = [
            db.UniqueConstraint(fields=["name", "version", "project"], name="dataset_version")
        ]

    def __str__(self) -> str:
        version = self.listed.version
        return f"{self.name}@{version}" if version else self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.questions_id or self.pk])

    @property
    def listed(self) -> "Dataset":
        """The one that people know it as."""
        return self.questions or self

    @property
    def all_runs(self) -> "db.QuerySet[Any]":
        """With those in which a target answers it."""
        copies = Dataset.with_hidden.filter(questions=self).values("pk")
        return self.runs.model.objects.filter(db.Q(dataset=self) | db.Q(dataset__in=copies))

    def has_column(self, name: str) -> bool:
        """Whatever the letter case and spacing."""
        is_chat = squash(name) == "messages" and self.chats > 0
        return is_chat or squash(name) in map(squash, self.columns)

    def add_chat(self, case: Case, replacing: Case | None = None) -> None:
        """Count a case that is being stored."""
        self.chats += bool(case.messages) - bool(replacing and replacing.messages)
        if case.messages and not self.has_several_replies:
            self.has_several_replies = has_several_replies(case)

    def metrics_on_last_reply(self, rubric: Rubric) -> list[str]:
        """The keys of those that leave earlier replies untested."""
        metrics = rubric.metrics if self.has_several_replies else []
        return [metric.key for metric in metrics if metric.scope == "output"]

    @property
    def has_outputs(self) -> bool:
        """Without them it is a question set, which a target answers."""
        return "output" in self.columns

    @property
    def sample(self) -> dict[str, Any] | None:
        """How it was cut down from an export, if it was. Its runs then speak for no release."""
        sample: dict[str, Any] | None = self.reading.get("sample")
        return sample

    @property
    def is_whole(self) -> bool:
        """A file of traces is called a sample even when nothing was cut from it."""
        return not (self.sample and (self.sample["where"] or self.sample["undrawn"]))

    @property
    def sample_note(self) -> str:
        return sample_note(self.sample) if self.sample else ""

    @property
    def notes(self) -> list[str]:
        return reading_notes(self.reading | {"is_question_set": not self.has_outputs})

    @property
    def notes_for_a_run(self) -> list[str]:
        """A question set then has its target already, and reports tell of a sample."""
        return reading_notes(self.reading | {"is_question_set": False, "sample": None})


class DatasetName(InProject):
    """Counts a name's versions. It outlives them, so that no number is given twice."""

    name = db.CharField(max_length=MAX_NAME_LENGTH)
    last_version = db.PositiveIntegerField(default=0)

    class Meta:
        constraints = [db.UniqueConstraint(fields=["name", "project"], name="dataset_name")]


def checksum_of(output: str) -> int:
    """31 bits. It is the same before and after lone surrogates are replaced."""
    return zlib.crc32(output.replace("\ufffd", "").encode(errors="ignore")) >> 1


class CaseText(db.Model):
    """A case's fields, stored once however many datasets hold them."""

    digest = db.CharField(max_length=32, primary_key=True)
    # JSON in a text column, since PostgreSQL's jsonb cannot hold an escaped NUL.
    fields = db.TextField()
    messages = db.TextField(blank=True, db_default="", help_text="A chat's JSON, as it was saved.")
    reply_apart = db.BooleanField(db_default=False, help_text="The output follows the messages.")
    # With it, a reviewer's decision finds every copy of a case without reading the others.
    output_checksum = db.IntegerField(default=0, db_index=True)


class StoredCase(db.Model):
    dataset = db.ForeignKey(Dataset, db.CASCADE, related_name="cases", db_index=False)
    position = db.PositiveIntegerField()
    key = db.CharField(max_length=MAX_NAME_LENGTH)
    text = db.ForeignKey(CaseText, db.DO_NOTHING, related_name="cases")
    # These three are JSON, or blank for none, which spares most cases the parsing.
    tags = db.TextField(blank=True)
    labels = db.TextField(blank=True)
    spans = db.TextField(blank=True)
    model = db.CharField(max_length=MAX_NAME_LENGTH, blank=True)

    class Meta:
        constraints = [
            db.UniqueConstraint(fields=["dataset", "position"], name="case_position"),
            db.UniqueConstraint(fields=["dataset", "key"], name="case_key"),
        ]


class CaseTag(db.Model):
    dataset = db.ForeignKey(Dataset, db.CASCADE, related_name="+", db_index=False)
    tag = db.CharField(max_length=MAX_NAME_LENGTH)
    position = db.PositiveIntegerField()

    class Meta:
        constraints = [db.UniqueConstraint(fields=["dataset", "tag", "position"], name="case_tag")]


class BlockWords(db.Model):
    """The distinct words in the ids, or in the fields, of neighbouring cases. See `search`."""

    dataset = db.ForeignKey(Dataset, db.CASCADE, related_name="+", db_index=False)
    block = db.PositiveIntegerField()
    words = db.TextField()

    class Meta:
        indexes = [db.Index(fields=["dataset", "block"], name="block_words")]


class CaseEdit(InProject):
    """A change to a case that waits for its dataset's next version. See `editing`."""

    name = db.CharField(max_length=MAX_NAME_LENGTH)
    key = db.CharField(max_length=MAX_NAME_LENGTH)
    before = db.TextField(blank=True, help_text="The case's JSON, or blank for a new case.")
    after = db.TextField()
    # `after` is kept beside it, so that undoing a removal brings back what was edited before.
    is_removed = db.BooleanField(default=False)
    revision = db.CharField(max_length=32)
    author = db.ForeignKey(settings.AUTH_USER_MODEL, db.SET_NULL, null=True, related_name="+")
    updated = db.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            db.UniqueConstraint(fields=["name", "key", "project"], name="one_edit_of_a_case")
        ]


class Stage(db.TextChoices):
    PREVIEW = "preview"
    WAITING = "waiting"
    IMPORTING = "importing"


class Upload(InProject):
    """A file between its upload and its import, kept where every machine can read it."""

    author = db.ForeignKey(settings.AUTH_USER_MODEL, db.CASCADE, related_name="+")
    filename = db.CharField(max_length=255)
    size = db.PositiveBigIntegerField()
    # Of its name and bytes, once all of them are stored.
    digest = db.CharField(max_length=32, blank=True, default="")
    stage = db.CharField(max_length=9, choices=Stage, default=Stage.PREVIEW)
    options = db.JSONField(default=dict)
    cases_read = db.PositiveIntegerField(default=0)
    share_read = db.FloatField(default=0)
    error = db.TextField(blank=True)
    dataset = db.ForeignKey(Dataset, db.CASCADE, null=True, related_name="+")
    created = db.DateTimeField(default=timezone.now)
    touched = db.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            db.UniqueConstraint(
                fields=["author", "digest", "project"],
                condition=db.Q(dataset=None) & ~db.Q(digest=""),
                name="one_open_upload",
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("dataset-preview", args=[self.pk])


class UploadPart(db.Model):
    upload = db.ForeignKey(Upload, db.CASCADE, related_name="parts", db_index=False)
    number = db.PositiveIntegerField()
    content = db.BinaryField()

    class Meta:
        constraints = [db.UniqueConstraint(fields=["upload", "number"], name="upload_part")]
