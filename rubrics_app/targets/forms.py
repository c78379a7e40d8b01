"""A stored target's form has a field for each key of its file, and the file's rules check it."""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ..engine.errors import InputError
from ..engine.targets.model import ChatModel, Http, InvalidTarget, TargetFile
from ..judges.forms import AS_TYPED, KeyHolderForm, ParametersField
from .models import LABELS, StoredTarget

KINDS: dict[str, type[Http | ChatModel]] = {"http": Http, "chat": ChatModel}
_SHARED = ("name", "concurrency", "timeout")


class JsonField(ParametersField):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False, indent=2)
        return super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        return super().to_python(value) if value and value.strip() else None


def _line(hint: Any = "", example: str = "", required: bool = False) -> forms.CharField:
    widget = forms.TextInput(AS_TYPED | {"placeholder": example})
    return forms.CharField(required=required, help_text=hint, widget=widget)


def _json(hint: Any, example: str, rows: int = 2) -> JsonField:
    widget = forms.Textarea(AS_TYPED | {"rows": rows, "class": "mono", "placeholder": example})
    return JsonField(required=False, help_text=hint, widget=widget)


class TargetForm(KeyHolderForm):
    name = _line(_("Runs and the command refer to the target by this name."), required=True)
    url = _line(example="https://bot.example.com/chat", required=True)
    method = forms.ChoiceField(choices=[(each, each) for each in ("POST", "GET", "PUT")])
    base_url = _line(
        _("Any OpenAI-compatible API. It usually ends in /v1."),
        "https://api.example.com/v1",
        required=True,
    )
    model = _line(required=True)
    api_key_env = _line(_("Read from the environment of the server and of each worker."))
    api_key_header = _line(_("Blank sends the key as a Bearer token."), "X-Api-Key")
    body = _json(
        _("JSON. {{input}}, {{messages}}, {{session}} and any {{column}} come from the case."),
        '{"input": "{{input}}"}',
        rows=5,
    )
    headers = _json(_("JSON. Everyone can read them, so they hold no secret."), '{"X-Team": "qa"}')
    stream = forms.BooleanField(required=False)
    output = _line(_("A JSONPath. Blank takes the whole reply."), "$.answer")
    context = _line(example="$.sources[*].text")
    tool_calls = _line()
    messages = _line(_("For an agent that returns its turns, with the tools' results."))
    prompt_tokens = _line()
    completion_tokens = _line()
    cost = _line()
    system = forms.CharField(required=False, widget=forms.Textarea({"rows": 6}))
    parameters = _json(_("JSON, sent with every call."), '{"temperature": 0.2}')
    prices = _json(_("For a million tokens."), "[0.15, 0.6]", rows=1)
    concurrency = forms.IntegerField(required=False)
    timeout = forms.FloatField(required=False)

    def __init__(self, data: Any = None, *, instance: StoredTarget, kind: str = "") -> None:
        """`kind` is for a new target. A stored one keeps its own."""
        defaults = {name: TargetFile.model_fields[name].default for name in _SHARED[1:]}
        super().__init__(data, initial=defaults | {"method": "POST"} | instance.flat_data)
        self.instance = instance
        self.kind = instance.kind if instance.pk else kind if kind in KINDS else "http"
        kept = {*_SHARED, *KINDS[self.kind].model_fields, *KeyHolderForm.base_fields}
        self.fields = {name: field for name, field in self.fields.items() if name in kept}
        for name in self.fields.keys() & LABELS.keys():
            self.fields[name].label = LABELS[name]
        self.describe_stored()

    def clean_system(self) -> str:
        return self.cleaned_data["system"].replace("\r\n", "\n")

    @property
    def file_data(self) -> dict[str, Any]:
        given = {name: v for name, v in self.cleaned_data.items() if v not in (None, "")}
        of_kind = {name: given[name] for name in KINDS[self.kind].model_fields if name in given}
        return {name: given[name] for name in _SHARED if name in given} | {self.kind: of_kind}

    @property
    def key(self) -> dict[str, str]:
        if key := self.cleaned_data["api_key"]:
            return {"api_key": key}
        return {"api_key": "", "api_key_env": ""} if self.cleaned_data.get("remove_key") else {}

    def show(self, error: InputError) -> None:
        """Each problem goes under its field."""
        if not isinstance(error, InvalidTarget):
            self.add_error(None, str(error))
            return
        for problem in error.problems:
            names = (str(step) for step in problem.path if step in self.fields)
            self.add_error(next(names, None), problem.message)


class QuestionForm(forms.Form):
    question = forms.CharField(label=_("A question to ask"), required=False, initial=_("Hello!"))
    columns = forms.CharField(
        label=_("Other columns (optional)"),
        required=False,
        widget=forms.Textarea({"rows": 1, "placeholder": "customer_id=42"}),
        help_text=_("One KEY=VALUE on each line."),
    )

    def clean_columns(self) -> dict[str, str]:
        lines = (line.partition("=") for line in self.cleaned_data["columns"].splitlines())
        return {key.strip(): value.strip() for key, equals, value in lines if equals}
