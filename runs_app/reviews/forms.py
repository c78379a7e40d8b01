from django import forms
from django.http import QueryDict

from rubrics_app.engine.case import Span
from rubrics_app.engine.errors import InputError

from .deciding import Choice
from .models import Action, Complaint
from .panel import RULE_PREFIX


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices=Action.choices)
    seen = forms.CharField()
    outcome = forms.CharField(required=False)
    reason = forms.ChoiceField(choices=Complaint.choices, required=False)
    start = forms.IntegerField(required=False)
    end = forms.IntegerField(required=False)


def posted_choice(posted: QueryDict, sampled: bool = False) -> Choice:
    form = DecisionForm(posted)
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    data = form.cleaned_data
    status, _prefix, rule = data["outcome"].partition(RULE_PREFIX)
    has_evidence = None not in (data["start"], data["end"])
    return Choice(
        Action(data["action"]),
        posted.get("note", "").replace("\r\n", "\n"),
        status,
        rule,
        Complaint(data["reason"] or Complaint.OTHER),
        Span(data["start"], data["end"]) if has_evidence else None,
        sampled,
        data["seen"],
    )
