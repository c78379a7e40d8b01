from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from rubrics_app.drafts.forms import CASE_FIELD_PREFIX, CASE_FIELDS
from rubrics_app.engine.case import Case, clean_tags
from rubrics_app.engine.endpoint import Endpoint
from rubrics_app.engine.errors import InputError
from rubrics_app.judges.models import Judge

from ..datasets.limits import MAX_CASE_BYTES, MEGABYTE

ALWAYS_SHOWN = ("input", "context", "output")
_FOLDED = ("system", "reference")


class JudgeChoice(forms.Form):
    judge = forms.ModelChoiceField(
        Judge.objects.all(), label=_("Judge"), empty_label=None, required=False
    )

    def endpoint(self) -> Endpoint | None:
        if not self.is_valid():
            raise InputError(_("That judge no longer exists. Reload the page."))
        judge = self.cleaned_data["judge"]
        return judge.endpoint if judge else None


def pasted_case(posted: Any) -> Case:
    fields = {
        name.removeprefix(CASE_FIELD_PREFIX): text
        for name, text in posted.items()
        if name.startswith(CASE_FIELD_PREFIX)
    }
    return checked_size(Case("pasted", fields, clean_tags([posted.get("tags", "")])))


def checked_size(case: Case) -> Case:
    if sum(len(case.text(name).encode(errors="replace")) for name in case.fields) > MAX_CASE_BYTES:
        limit = MAX_CASE_BYTES // MEGABYTE
        raise InputError(_("A case holds at most %(most)d MB.") % {"most": limit})
    return case


def boxes(names: Iterable[str], case: Case) -> list[dict[str, Any]]:
    """A text box for each of a case's fields."""
    return [
        {
            "name": CASE_FIELD_PREFIX + name,
            "label": CASE_FIELDS.get(name, name),
            "text": case.text(name),
        }
        for name in names
    ]


def case_context(case: Case) -> dict[str, Any]:
    others = [name for name in case.fields if name not in ALWAYS_SHOWN]
    return {
        "boxes": boxes(ALWAYS_SHOWN, case),
        "more_boxes": boxes(dict.fromkeys([*_FOLDED, *others]), case),
        "tags": ", ".join(case.tags),
        "uses_more": bool(case.tags or case.fields.keys() & _FOLDED),
    }
