"""The pages on which a judge drafts rules from a policy, or mends a rule that draws lint."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from rubrics_app.descriptions import metric_facts, rule_facts
from rubrics_app.drafts.accepting import find_same
from rubrics_app.drafts.loading import rule_node
from rubrics_app.drafts.storage import open_draft
from rubrics_app.engine.case import Span
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.proposals.policy import clean_policy
from rubrics_app.engine.rubric.model import MAX_RULES
from rubrics_app.engine.scoring.explanation import Mark
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric

from ..execution import proposals
from ..models import Suggestion
from .highlighting import highlighted
from .lookup import DELETED, number_in
from .suggestions import may_propose, price
from .trials import JudgeChoice
from .uploads import ENCODINGS


class PolicyForm(forms.Form):
    judge = forms.ModelChoiceField(
        Judge.objects.all(),
        label=gettext_lazy("Judge"),
        empty_label=None,
        error_messages=DELETED,
    )
    policy = forms.CharField(
        label=gettext_lazy("Policy or system prompt"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 14}),
    )
    file = forms.FileField(
        label=gettext_lazy("Or a text file, in its place"),
        required=False,
        widget=forms.FileInput({"accept": ".txt,.md,text/*"}),
    )
    encoding = forms.ChoiceField(
        label=gettext_lazy("Encoding"),
        choices={name: title for name, title in ENCODINGS.items() if name},
        required=False,
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        try:
            if given["file"]:
                policy = proposals.read_policy(given["file"], given["encoding"] or "utf-8")
            else:
                policy = clean_policy(given["policy"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return given | {"policy": policy}


@may_propose
@never_cache
def from_policy(request: HttpRequest, pk: int) -> HttpResponse:
    """The judge is asked only about a policy whose price was shown."""
    rubric = get_object_or_404(Rubric, pk=pk)
    context: dict[str, Any] = {"rubric": rubric}
    if request.method == "POST":
        form = PolicyForm(request.POST, request.FILES)
        if form.is_valid():
            policy, judge = form.cleaned_data["policy"], form.cleaned_data["judge"]
            priced = digest(policy, judge.pk)
            if request.POST.get("priced") == priced:
                started = proposals.start_drafting(rubric, policy, judge, request.user)
                return redirect(f"{request.path}?suggestion={started.pk}")
            form = PolicyForm(initial={"policy": policy, "judge": judge})
            context |= {"price": proposals.price_of_drafting(judge.endpoint, policy)}
            context |= {"priced": priced}
        return render(request, "suggestions/policy.html", context | {"form": form})
    form = PolicyForm()
    if suggestion := _shown(request, proposals.policy_subject(rubric)):
        form = PolicyForm(initial=suggestion.given | {"judge": suggestion.judge_id})
        context |= {"suggestion": suggestion} | _offer(rubric, suggestion)
    return render(request, "suggestions/policy.html", context | {"form": form})


def _shown(request: HttpRequest, subject: str) -> Suggestion | None:
    """The one in the address, so that a colleague's later one does not take its place."""
    found, wanted = Suggestion.objects.filter(subject=subject), number_in(request, "suggestion", 0)
    return (found.filter(pk=wanted) if wanted else found).last()


def _offer(rubric: Rubric, suggestion: Suggestion) -> dict[str, Any]:
    if (result := suggestion.result) is None:
        return {}
    tree, rows, marks = open_draft(rubric).tree, [], []
    drafted = {(rule.key, rule.values.get("source")) for each in tree.kept for rule in each.kept}
    for each in result["proposals"]:
        metric, (rule,) = each["metric"], each["metric"]["rules"]
        source = Span(each["start"], each["end"])
        marks.append(Mark("policy", source, "proof", metric["key"], rule["key"]))
        rows.append(
            _described(rule)
            | {"number": each["number"], "metric": metric["key"]}
            | {"settings": metric_facts(metric), "is_in_draft": find_same(tree, rule_node(rule))}
            | {"is_reworded": (rule["key"], rule["source"]) in drafted}
        )
    return {
        "rows": rows,
        "has_new_rules": not all(row["is_in_draft"] for row in rows),
        "marked": highlighted(suggestion.given["policy"], marks),
        "gaps": len(result["gaps"]),
        "left_out": result["left_out"],
    }


def _described(rule: dict[str, Any]) -> dict[str, Any]:
    plain = {name: rule[name] for name in rule.keys() - {"canaries", "examples", "source"}}
    facts = rule_facts(plain)
    samples = {name: text for name, text in rule_facts(rule).items() if name not in facts}
    facts.pop(_("THEN"))
    samples.pop(_("Source"), None)
    is_check = not isinstance(rule.get("if") or rule.get("unless"), str)
    return {"rule": rule, "facts": facts, "samples": samples, "is_check": is_check}


@may_propose
@never_cache
def fix_rule(request: HttpRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    path = open_draft(rubric).tree.path_to(request.GET.get("rule", ""))
    try:
        if len(path) != 3 or any(node.removed for node in path):
            raise InputError(_("That part is no longer in the draft."))
        fix = proposals.fix_of(path[1], path[2].key)
    except InputError as error:
        messages.info(request, str(error))
        return redirect("rubric-edit", rubric.pk)
    suggestion = _shown(request, proposals.fix_subject(rubric, fix))
    if suggestion and proposals.rule_to_fix(suggestion) != fix.rule.as_data():
        suggestion = None
    url = f"{request.path}?rule={path[2].id}"
    if "judge" in request.GET:
        return price(request, lambda judge: proposals.price_of_fix(judge.endpoint, fix))
    if request.method == "POST":
        try:
            judge = JudgeChoice(request.POST).chosen()
        except InputError as error:
            messages.error(request, str(error))
            return redirect(url)
        started = proposals.start_fix(rubric, fix, judge, request.user)
        return redirect(f"{url}&suggestion={started.pk}")
    result = (suggestion and suggestion.result) or {}
    context = {
        "rubric": rubric,
        "node": path[2],
        "old": _described(fix.rule.as_data()),
        "findings": fix.findings,
        "form": JudgeChoice(initial={"judge": suggestion and suggestion.judge_id}),
        "url": url,
        "suggestion": suggestion,
        "rows": list(map(_described, result.get("rules", []))),
        "dropped": result.get("dropped"),
    }
    return render(request, "suggestions/fix.html", context)


class AcceptForm(forms.Form):
    suggestion = forms.ModelChoiceField(Suggestion.objects.all())
    numbers = forms.TypedMultipleChoiceField(
        choices=[(number, "") for number in range(MAX_RULES)], coerce=int, required=False
    )


@may_propose
@require_POST
def accept(request: HttpRequest, pk: int) -> HttpResponse:
    rubric, choice = get_object_or_404(Rubric, pk=pk), AcceptForm(request.POST)
    editor = reverse("rubric-edit", args=[pk])
    if not choice.is_valid():
        messages.error(request, _("That cannot be done here. Reload the page."))
        return redirect(editor)
    suggestion, numbers = choice.cleaned_data["suggestion"], choice.cleaned_data["numbers"]
    try:
        node = proposals.accept(rubric, suggestion, numbers, request.user)
    except InputError as error:
        messages.error(request, str(error))
        if suggestion.subject == proposals.policy_subject(rubric):
            return redirect(reverse("draft-policy", args=[pk], query={"suggestion": suggestion.pk}))
        return redirect(editor)
    return redirect(f"{editor}?at={node.id}")
