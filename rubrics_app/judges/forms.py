"""The form of a judge, and what a target's form shares with it."""

import json
from typing import Any, Self

from django import forms
from django.forms.fields import InvalidJSONInput
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from ..engine.errors import InputError
from .changes import SETTINGS, clean_settings
from .models import Judge, KeyHolder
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


class KeyHolderForm(forms.Form):
    """It never shows a key, and undoes no change that was made since it was opened."""

    # These start blank, so what they hold was typed for the URL that is in the form.
    starting_blank = {"api_key", "api_key_env", "remove_key"}
    instance: Any

    api_key = forms.CharField(
        label=_("Key"),
        required=False,
        # The server never sends a key back, so the browser keeps it while errors are corrected.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
        help_text=_("Stored encrypted, and never shown again."),
    )
    remove_key = forms.BooleanField(label=_("Remove the key"), required=False)
    # The revision and the settings that the page showed.
    shown = forms.JSONField(required=False, widget=forms.HiddenInput)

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
        if stored.pk and not self.is_bound:
            names = [name for name in fields if name not in {*self.starting_blank, "shown"}]
            values = {name: _as_sent(self[name].value()) for name in names}
            self.initial["shown"] = {"revision": stored.revision, "values": values}

    def clean_shown(self) -> dict[str, Any]:
        match self.cleaned_data["shown"]:
            case {"revision": int(), "values": dict()} as shown:
                return shown
        return {"revision": None, "values": {}}

    @property
    def revision(self) -> int | None:
        return self.cleaned_data["shown"]["revision"]

    @property
    def problems(self) -> str:
        """All its errors as one text, for where the fields are not drawn again."""
        of_fields = [f"{field.label}: {error}" for field in self for error in field.errors]
        return " ".join(map(str, [*self.non_field_errors(), *of_fields]))

    def merged_with(self, stored: KeyHolder) -> Self:
        """This form's own edits on top of what is stored now, for its author to check."""
        build: Any = type(self)
        before, now = self.cleaned_data["shown"], build(instance=stored).initial["shown"]
        data, clashes = QueryDict(mutable=True), {}
        data.update(self.data)
        data["shown"] = json.dumps(now)
        for name, theirs in now["values"].items():
            shown, ours = before["values"].get(name), _as_sent(data.get(name))
            if ours == shown:
                data[name] = theirs
            elif theirs not in (shown, ours):
                clashes[name] = theirs
        since = stored.changes.filter(pk__gt=before["revision"]).order_by("pk")
        labels = dict.fromkeys(label for change in since for label in change.changed_labels)
        form = build(data, instance=stored)
        message = _(
            "Nothing was saved, because this was changed after you opened it: %(fields)s. "
            "The form now holds those changes and yours. Check it, then save again."
        )
        form.add_error(None, message % {"fields": ", ".join(labels)})
        for name, theirs in clashes.items():
            clash = _("It was changed to “%(value)s”. Saving again replaces that with yours.")
            form.add_error(name, clash % {"value": theirs})
        return form


def _as_sent(value: Any) -> str:
    """A field's value as a browser would send it, but for its line ends."""
    if value is None or isinstance(value, bool):
        return "on" if value else ""
    return str(value).replace("\r\n", "\n")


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
