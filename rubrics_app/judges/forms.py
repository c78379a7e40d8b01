from typing import Any

from django import forms
from django.forms.fields import InvalidJSONInput
from django.utils.translation import gettext_lazy as _

from .changes import SETTINGS, clean_settings
from .models import Judge

_LITERAL = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
_HAVE_DEFAULTS = {"concurrency", "output_mode", "timeout"}


class ParametersField(forms.JSONField):
    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except (RecursionError, ValueError):  # Too deep, or a number with too many digits.
            raise forms.ValidationError(self.error_messages["invalid"]) from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        return InvalidJSONInput(data or "")  # Shown again exactly as it was typed.

    def prepare_value(self, value: Any) -> Any:
        return "" if value in (None, {}) else super().prepare_value(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return True


class JudgeForm(forms.ModelForm):
    api_key = forms.CharField(
        label=_("Key"),
        required=False,
        # The server never sends a key back, so the browser keeps it while errors are corrected.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
        help_text=_("Stored encrypted, and never shown again."),
    )
    remove_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    class Meta:
        model = Judge
        fields = SETTINGS
        field_classes = {"parameters": ParametersField}
        labels = {"api_key_env": _("Or a variable that holds it")}
        widgets = {
            "base_url": forms.TextInput(_LITERAL | {"placeholder": "https://api.example.com/v1"}),
            "model": forms.TextInput(_LITERAL),
            "api_key_env": forms.TextInput(_LITERAL),
            "parameters": forms.Textarea(_LITERAL | {"rows": 2, "class": "mono"}),
        }
        help_texts = {
            "name": _("Runs and the command refer to the judge by this name."),
            "base_url": _("Any OpenAI-compatible API. It usually ends in /v1."),
            "api_key_env": _("Read from the environment of the server and of each worker."),
            "parameters": _(
                'JSON, sent with every call, such as {"reasoning_effort": "low"}. The temperature '
                "is 0 unless you set it here; null leaves it out."
            ),
            "output_mode": _("Test connection finds the best one. Every reply is verified anyway."),
            "concurrency": _("Across all workers. It falls by itself under a rate limit."),
            "requests_per_minute": _("Blank for no limit."),
            "timeout": _("Seconds for one call."),
            "largest_prompt": _("In tokens. A longer case is an ERROR, never cut."),
            "input_price": _("For a million tokens."),
            "output_price": _("For a million tokens."),
        }

    def __init__(self, *args: Any, only: list[str] | None = None, **kwargs: Any) -> None:
        """`only` names the fields that matter, when the form is tried before it is complete."""
        super().__init__(*args, **kwargs)
        for name in _HAVE_DEFAULTS:
            self.fields[name].required = False
        if self.instance.has_key:
            self.fields["api_key"].help_text = _("A key is stored. Leave this blank to keep it.")
        else:
            del self.fields["remove_key"]
        if only:
            self.fields = {name: field for name, field in self.fields.items() if name in only}

    def clean(self) -> dict[str, Any]:
        super().clean()
        changed = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in self.changed_data and name in SETTINGS
            if value not in (None, "") or name not in _HAVE_DEFAULTS
        }
        if self.cleaned_data.get("remove_key"):
            changed.setdefault("api_key", "")
        self.changes = clean_settings(changed)
        return self.cleaned_data
