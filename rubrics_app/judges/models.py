import json
from collections.abc import Mapping
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from ..change_history import SettingsChange, WithHistory
from ..engine.llm.endpoint import Endpoint
from .secrets import encrypt

PRICE_RANGE = [MinValueValidator(0), MaxValueValidator(1e9)]


class KeyHolder(WithHistory):
    """A stored judge or target. `keys.py` gives its key only to its `base_url`."""

    base_url: Any

    encrypted_key = models.TextField(_("key"), blank=True, editable=False)
    api_key_env = models.CharField(_("key variable"), max_length=100, blank=True)

    class Meta:
        abstract = True

    @property
    def has_key(self) -> bool:
        return bool(self.encrypted_key)

    @property
    def sends_key(self) -> bool:
        return bool(self.encrypted_key or self.api_key_env)

    def change_key(self, changes: Mapping[str, Any], moved: bool) -> None:
        """No key outlives its URL, and a key is either stored or named."""
        if moved or changes.get("api_key") or changes.get("api_key_env"):
            self.encrypted_key = self.api_key_env = ""
        if "api_key" in changes:
            self.encrypted_key = changes["api_key"] and encrypt(changes["api_key"])
        self.api_key_env = changes.get("api_key_env", self.api_key_env)


class Judge(KeyHolder):
    NAME_IN_CHANGE = "judge_name"
    NAME_IS_TAKEN = _("Another judge has just taken this name.")
    IS_GONE = _("This judge has just been deleted.")

    class Mode(models.TextChoices):
        JSON_SCHEMA = "json_schema", _("Strict JSON schema")
        JSON_OBJECT = "json_object", _("Any JSON object")
        PROMPT = "prompt", _("Prompt only")

    name = models.CharField(_("name"), max_length=100, unique=True)
    base_url = models.CharField(_("base URL"), max_length=500)
    model = models.CharField(_("model"), max_length=200)
    # Each value is encrypted, or names a variable.
    headers = models.JSONField(_("headers"), default=dict, editable=False)
    parameters = models.JSONField(_("parameters"), default=dict, blank=True)
    output_mode = models.CharField(
        _("output mode"), max_length=20, choices=Mode, default=Mode.JSON_SCHEMA
    )
    concurrency = models.PositiveIntegerField(
        _("calls at once"), default=8, validators=[MinValueValidator(1), MaxValueValidator(1024)]
    )
    requests_per_minute = models.PositiveIntegerField(
        _("requests a minute"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(10**7)],
    )
    timeout = models.PositiveIntegerField(
        _("time limit"), default=300, validators=[MinValueValidator(1), MaxValueValidator(3600)]
    )
    largest_prompt = models.PositiveIntegerField(
        _("largest prompt"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(10**8)],
    )
    input_price = models.FloatField(_("input price"), null=True, blank=True, validators=PRICE_RANGE)
    output_price = models.FloatField(
        _("output price"), null=True, blank=True, validators=PRICE_RANGE
    )
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("judge")

    def get_absolute_url(self) -> str:
        return reverse("judge", args=[self.pk])

    def recorded_values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in self._meta.fields}

    @property
    def header_names(self) -> list[str]:
        return sorted(self.headers)

    @property
    def parameters_text(self) -> str:
        return json.dumps(self.parameters, ensure_ascii=False) if self.parameters else ""

    @property
    def endpoint(self) -> Endpoint:
        names = Endpoint.model_fields.keys() - {
            "judge_id",
            "key_is_paired",
            "may_read_variables",
            "headers",
        }
        stored = {name: getattr(self, name) for name in names}
        return Endpoint(judge_id=self.pk, **stored)


class JudgeChange(SettingsChange):
    judge = models.ForeignKey(Judge, models.SET_NULL, null=True, related_name="changes")
    judge_name = models.CharField(max_length=100)

    @property
    def changed_labels(self) -> list[str]:
        fields = Judge._meta.fields
        return [str(field.verbose_name) for field in fields if field.name in self.changed_fields]
