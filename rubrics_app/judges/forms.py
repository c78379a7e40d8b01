"""The form of a judge, and what a target's form shares with it."""

from typing import Any

from django import forms
from django.forms.fields import InvalidJSONInput
from django.utils.translation import gettext_lazy as _

from ..engine.errors import InputError
from ..pages.administration import MergingForm
from .changes import SETTINGS, clean_settings
from .models import Judge
from .secrets import parse_headers

# The browser must not complete or correct a URL, a key or a template.
AS_TYPED = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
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


class SecretTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class KeyHolderForm(MergingForm):
    """It never shows a key."""

    # These start blank, so what they hold was typed for the URL that is in the form.
    starting_blank = {"api_key", "api_key_env", "remove_key"}

    api_key = forms.CharField(
        label=_("Key"),
        required=False,
        # The server never sends a key back, so the browser keeps it while errors are corrected.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
        help_text=_("Stored encrypted, and never shown again."),
    )
    remove_key = forms.BooleanField(label=_("Remove the key"), required=False)

    def describe_stored(self) -> None:
        """Call this once the form has its fields."""
        stored, fields = self.instance, self.fields
        self.initial["api_key_env"] = ""
        if stored.has_key:
            fields["api_key"].help_text = _("A key is stored. Leave this blank to keep it.")
        elif stored.api_key_env:
            kept = _("It is now %(name)s. Leave this blank to keep it.")
            fields["api_key_env"].help_text = kept % {"name": stored.api_key_env}
        else:
            del fields["remove_key"]
        self.remember_shown()

    @property
    def problems(self) -> str:
        """All its errors as one text, for where the fields are not drawn again."""
        of_fields = [f"{field.label}: {error}" for field in self for error in field.errors]
        return " ".join(map(str, [*self.non_field_errors(), *of_fields]))


class JudgeForm(forms.ModelForm, KeyHolderForm):
    starting_blank = KeyHolderForm.starting_blank | {"headers", "remove_headers"}

    headers = forms.CharField(
        label=_("Extra headers"),
        required=False,
        widget=SecretTextarea(AS_TYPED | {"rows": 2, "class": "mono", "hx-preserve": "true"}),
        help_text=_(
            "For a gateway: one NAME: VALUE on each line. Values are stored encrypted, and never "
            "shown again. $NAME or Bearer $NAME is read from that variable."
        ),
    )
    remove_headers = forms.BooleanField(label=_("Remove the headers"), required=False)

    class Meta:
        model = Judge
        fields = [name for name in SETTINGS if name != "headers"]
        field_classes = {"parameters": ParametersField}
        labels = {"api_key_env": _("Or a variable that holds it")}
        widgets = {
            "base_url": forms.TextInput(AS_TYPED | {"placeholder": "https://api.example.com/v1"}),
            "model": forms.TextInput(AS_TYPED),
            "api_key_env": forms.TextInput(AS_TYPED),
            "parameters": forms.Textarea(AS_TYPED | {"rows": 2, "class": "mono"}),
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
        self._describe_headers()
        self.describe_stored()
        if only:
            self.fields = {name: field for name, field in self.fields.items() if name in only}

    def _describe_headers(self) -> None:
        judge, fields = self.instance, self.fields
        if judge.headers:
            kept = _("Stored: %(names)s. Leave this blank to keep them, or give them all again.")
            stored = kept % {"names": ", ".join(judge.header_names)}
            fields["headers"].help_text = f"{stored} {fields['headers'].help_text}"
        else:
            del fields["remove_headers"]

    def clean_headers(self) -> dict[str, str]:
        try:
            return parse_headers(self.cleaned_data["headers"].splitlines())
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> dict[str, Any]:
        super().clean()
        changed = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in self.changed_data and name in SETTINGS
            if value not in (None, "") or name not in _HAVE_DEFAULTS
        }
        if self.cleaned_data.get("remove_key"):
            changed = {"api_key": "", "api_key_env": ""} | changed
        if self.cleaned_data.get("remove_headers"):
            changed.setdefault("headers", {})
        self.changes = clean_settings(changed)
        return self.cleaned_data
