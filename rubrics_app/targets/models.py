import json
from typing import TYPE_CHECKING, Any

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from ..change_history import SettingsChange
from ..judges.models import KeyHolder
from ..projects import InProject

if TYPE_CHECKING:
    from ..engine.targets.model import Target

# The keys of a target's file, as the form and the record of changes name them.
LABELS = {
    "name": _("Name"),
    "url": _("URL"),
    "method": _("Method"),
    "base_url": _("Base URL"),
    "model": _("Model"),
    "api_key": _("Key"),
    "api_key_env": _("Or a variable that holds it"),
    "api_key_header": _("The key's header"),
    "headers": _("Extra headers"),
    "body": _("Request body"),
    "stream": _("The reply is streamed"),
    "output": _("Output"),
    "context": _("Context"),
    "tool_calls": _("Tool calls"),
    "messages": _("Messages"),
    "prompt_tokens": _("Tokens in"),
    "completion_tokens": _("Tokens out"),
    "cost": _("Cost"),
    "system": _("System prompt"),
    "parameters": _("Parameters"),
    "prices": _("Price in / out"),
    "concurrency": _("Calls at once"),
    "timeout": _("Seconds for a call"),
}


class StoredTarget(KeyHolder, InProject):
    """An `http` or `chat` target that the server may call."""

    NAME_IN_CHANGE = "target_name"
    NAME_IS_TAKEN = _("Another target has this name.")
    IS_GONE = _("This target has just been deleted.")

    name = models.CharField(max_length=200)
    base_url = models.TextField(help_text="Its URL, which is the only one that its key goes to.")
    content = models.TextField(help_text="JSON of what its file would say, less the variable.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["name", "project"], name="target_name")]

    def get_absolute_url(self) -> str:
        return reverse("target", args=[self.pk])

    @property
    def kind(self) -> str:
        return "chat" if "chat" in json.loads(self.content) else "http"

    @property
    def data(self) -> dict[str, Any]:
        """What its file would say."""
        data = json.loads(self.content)
        if self.api_key_env:
            data[self.kind]["api_key_env"] = self.api_key_env
        return data

    @property
    def flat_data(self) -> dict[str, Any]:
        """The keys of its file on one level, as the form has them."""
        if not self.content:
            return {}
        data = self.data
        of_kind = data.pop(self.kind)
        return data | of_kind

    def recorded_values(self) -> dict[str, Any]:
        return self.flat_data | {"api_key": self.encrypted_key}

    @property
    def target(self) -> "Target":
        from ..engine.targets.model import parse_target

        return parse_target(self.data).model_copy(update={"target_id": self.pk})


class TargetChange(SettingsChange, InProject):
    target = models.ForeignKey(StoredTarget, models.SET_NULL, null=True, related_name="changes")
    target_name = models.CharField(max_length=200)

    @property
    def changed_labels(self) -> list[str]:
        labels = LABELS | {"api_key_env": _("key variable")}
        return [str(labels.get(name, name)) for name in self.changed_fields]
