"""The list of rubrics, and a rubric's versions, history and diffs."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from django.contrib.auth.decorators import permission_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from ..descriptions import condition_text, metric_facts, rule_facts, rule_options, sample_facts
from ..diffs import DiffPiece, RubricChange, changes_between, word_diff
from ..drafts.loading import rule_node
from ..engine.rubric.files import dump_rubric
from ..models import Draft, Rubric, Snapshot, Version

EDIT_PERMISSION = "rubrics_app.change_rubric"

editors_only = permission_required(EDIT_PERMISSION, raise_exception=True)

Data = dict[str, Any]

_RULES_ON_A_PAGE = 60


PAGE_SIZE = 50


def ladder_context(request: HttpRequest, data: Data) -> Data:
    metrics = {metric["key"]: metric for metric in data["metrics"]}
    keys, tabs = _shown(request, {key: len(metric["rules"]) for key, metric in metrics.items()})
    return tabs | {"ladders": [_ladder(metrics[key]) for key in keys]}


def diff_context(request: HttpRequest, before: Data, after: Data) -> Data:
    grouped = groupby(changes_between(before, after), key=lambda change: change.metric)
    changes = {key: list(group) for key, group in grouped}
    keys, tabs = _shown(request, {key: len(group) for key, group in changes.items()})
    return tabs | {
        "renamed": before["name"] != after["name"] and (before["name"], after["name"]),
        "diffs": [(key, [(each, _lines(each)) for each in changes[key]]) for key in keys],
    }


def _shown(request: HttpRequest, sizes: dict[str, int]) -> tuple[list[str], Data]:
    if sum(sizes.values()) <= _RULES_ON_A_PAGE:
        return list(sizes), {}
    asked = request.GET.get("metric", "")
    key = asked if asked in sizes else next(iter(sizes))
    return [key], {"metric_tabs": list(sizes.items()), "shown_metric": key}


def _ladder(metric: Data) -> Data:
    rungs = [_rung(rule, metric.get("pass_at")) for rule in metric["rules"]]
    return {"metric": metric, "facts": list(metric_facts(metric).items()), "rungs": rungs}


def _rung(rule: Data, pass_at: int | None) -> Data:
    node = rule_node(rule)
    return {
        "key": rule["key"],
        "is_unless": "unless" in rule,
        "is_check": not isinstance(rule.get("if", rule.get("unless")), str),
        "condition": condition_text(node),
        "score": rule.get("then"),
        "passes": pass_at is not None and rule["then"] >= pass_at,
        "options": list(rule_options(node).items()),
        "samples": list(sample_facts(node).items()),
    }


def _lines(change: RubricChange) -> list[tuple[str, list[DiffPiece], list[DiffPiece]]]:
    """Each line that differs. A rule's first line, its condition, is always there as context."""
    facts = rule_facts if change.rule else metric_facts
    old, new = (facts(side) if side else {} for side in (change.before, change.after))
    context = list(new)[:1] if change.rule else []
    return [
        (label, *word_diff(old.get(label, ""), new.get(label, "")))
        for label in old | new
        if old.get(label) != new.get(label) or label in context
    ]


def rubric_list(request: HttpRequest) -> HttpResponse:
    search, after = (request.GET.get(name, "").replace("\0", "") for name in ("q", "after"))
    archived = bool(request.GET.get("archived"))
    matching = Rubric.objects.filter(name__icontains=search.strip(), archived=archived)
    rubrics = list(matching.with_state().filter(name__gt=after).order_by("name")[: PAGE_SIZE + 1])
    context = {
        "rubrics": rubrics[:PAGE_SIZE],
        "next_after": rubrics[PAGE_SIZE - 1].name if len(rubrics) > PAGE_SIZE else None,
        "search": search,
        "archived": archived,
        "has_any": bool(rubrics) or Rubric.objects.exists(),
    }
    return render(request, "rubrics/list.html", context)


def rubric_page(request: HttpRequest, pk: int) -> HttpResponse:
    context = _frame(get_object_or_404(Rubric, pk=pk))
    if latest := context["latest"]:
        context |= {"snapshot": latest.snapshot, **ladder_context(request, latest.snapshot.data)}
    return render(request, "rubrics/rubric.html", context)


def version_page(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(Version, rubric=pk, number=number)
    return _snapshot_page(request, version.snapshot, version)


def snapshot_page(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = get_object_or_404(Snapshot, pk=pk)
    return _snapshot_page(request, snapshot, snapshot.version)


def history(request: HttpRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    versions = rubric.versions.select_related("author").order_by("-number")
    if "before" in request.GET:
        versions = versions.filter(number__lt=_number(request, "before"))
    found = list(versions[: PAGE_SIZE + 1])
    context = {
        "rows": list(zip(found[:PAGE_SIZE], [*found[1:], None], strict=False)),
        "next_before": found[PAGE_SIZE - 1].number if len(found) > PAGE_SIZE else None,
        "choices": rubric.versions.order_by("-number").values_list("number", flat=True),
    }
    return render(request, "rubrics/history.html", _frame(rubric) | context)


def diff(request: HttpRequest) -> HttpResponse:
    """`a` and `b` are snapshots or, with `rubric`, the numbers of its versions."""
    a, b = (_number(request, side) for side in "ab")
    if "rubric" in request.GET:
        versions = Version.objects.filter(rubric=_number(request, "rubric"))
        first, second = (get_object_or_404(versions, number=number) for number in (a, b))
        before, after = first.snapshot, second.snapshot
        context: dict[str, Any] = {"versions": (first, second)}
    else:
        before, after = (get_object_or_404(Snapshot, pk=pk) for pk in (a, b))
        context = {"versions": (_version_leading_to(after, before), after.version)}
    context |= {"before": before, "after": after, "swapped": {"a": b, "b": a}}
    return render(
        request, "rubrics/diff.html", context | diff_context(request, before.data, after.data)
    )


def _version_leading_to(after: Snapshot, before: Snapshot) -> Version | None:
    """A restored snapshot has several numbers. The one from before `after` is meant."""
    earlier = before.versions.filter(number__lt=after.version.number if after.version else 0)
    return earlier.order_by("number").last() or before.version


def export(request: HttpRequest, pk: int) -> HttpResponse:
    return yaml_download(get_object_or_404(Snapshot, pk=pk).data)


def yaml_download(data: dict[str, Any], comments: Iterable[str] = ()) -> HttpResponse:
    name = slugify(data.get("name", ""), allow_unicode=True) or "rubric"
    return HttpResponse(
        "".join(map(_comment, comments)) + dump_rubric(data),
        content_type="application/yaml; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.yaml")},
    )


def _comment(text: str) -> str:
    return "# " + "".join(each if each.isprintable() else " " for each in text) + "\n"


def _snapshot_page(
    request: HttpRequest, snapshot: Snapshot, version: Version | None
) -> HttpResponse:
    context = {"snapshot": snapshot, "version": version, **ladder_context(request, snapshot.data)}
    return render(request, "rubrics/snapshot.html", _frame(snapshot.rubric) | context)


def _frame(rubric: Rubric) -> dict[str, Any]:
    return {
        "rubric": rubric,
        "latest": rubric.latest_version(),
        "has_draft": Draft.objects.filter(rubric=rubric, edited=True).exists(),
    }


def _number(request: HttpRequest, name: str) -> int:
    try:
        return int(request.GET.get(name, ""))
    except ValueError as error:
        raise Http404 from error
