"""Editing a dataset's cases, saving its next version, comparing versions, and Add to dataset."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from rubrics_app.diffs import DiffPiece, word_diff
from rubrics_app.engine.case import TEXT_FIELDS, Case
from rubrics_app.engine.errors import Conflict, InputError

from ..datasets.case_values import is_same, place_of
from ..datasets.cases import latest_version
from ..datasets.differences import CHANGES, CaseChange, difference, previous_version
from ..datasets.editing import NextVersion, NoSuchCase, editing, edits_of, pending
from ..datasets.models import Dataset
from ..datasets.saving import save_version
from ..results.filters import ResultFilter
from ..results.regression_cases import Added, add_to_dataset
from .case_form import CaseForm, form_values, shown_value, title_of, values_seen
from .lookup import dataset_or_404, load_run, number_in
from .scorecard.filter_controls import conditions_of
from .uploads import may_add

PAGE_SIZE = 25
NAMES_OFFERED = 200
# Of unchanged text, this much is shown on either side of a change.
CONTEXT_CHARACTERS = 300
LONGEST_PIECE = 4_000


def _latest(pk: int) -> Dataset:
    """Edits go to the latest version, whichever one the page was opened from."""
    opened = get_object_or_404(Dataset.objects.only("name"), pk=pk)
    if latest := latest_version(opened.name):
        return latest
    raise Http404


@may_add
def add_case(request: Any, pk: int) -> HttpResponse:
    dataset = _latest(pk)
    was = values_seen(request.POST) or form_values(dataset, None)
    form = CaseForm(dataset, was, request.POST or None)
    context: dict[str, Any] = {"dataset": dataset, "form": form}
    if request.method != "POST":
        return render(request, "datasets/edit_case.html", context)
    try:
        values = _filled(form.changes())
        if not values.keys() - {"id", "tags", "labels", "model"}:
            raise InputError(_("The case is empty. Fill in its input, its output or its messages."))
        if dataset.has_outputs and "messages" not in values:
            values.setdefault("output", "")
        with editing(dataset.name, request.user) as version:
            version.add_values(values, place_of(""))
    except InputError as error:
        return _refused(request, "datasets/edit_case.html", context, error)
    return redirect("dataset-edits", dataset.pk)


@may_add
def edit_case(request: Any, pk: int) -> HttpResponse:
    dataset, case_id = _latest(pk), request.GET.get("id", "")
    was = values_seen(request.POST)
    context: dict[str, Any] = {"dataset": dataset, "case_id": case_id}
    if was is None:
        try:
            case = NextVersion(dataset.name).case(case_id)
        except NoSuchCase as error:
            messages.warning(request, str(error))
            return redirect("dataset-edits", dataset.pk)
        context["form"] = CaseForm(dataset, form_values(dataset, case))
        return render(request, "datasets/edit_case.html", context)
    form = context["form"] = CaseForm(dataset, was, request.POST)
    try:
        with editing(dataset.name, request.user) as version:
            now = version.find(case_id)
            if not now and "restore" in request.POST and case_id:
                values = _filled(was | form.changes()) | {"id": case_id}
                version.add_values(values, place_of(case_id))
            else:
                version.change(case_id, form.changes(), was)
    except InputError as error:
        context["is_gone"] = isinstance(error, NoSuchCase)
        if isinstance(error, Conflict) and now:
            context |= _conflict(dataset, form, now)
        return _refused(request, "datasets/edit_case.html", context, error)
    return redirect("dataset-edits", dataset.pk)


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value or name == "output"}


def _conflict(dataset: Dataset, form: CaseForm, now: Case) -> dict[str, Any]:
    current = form_values(dataset, now)
    theirs = {name: (form.was.get(name), value) for name, value in current.items()}
    theirs = {name: pair for name, pair in theirs.items() if not is_same(*pair)}
    return {"form": form.remade(current), "lines": _lines(theirs)}


def _refused(request: Any, page: str, context: dict[str, Any], error: InputError) -> HttpResponse:
    status = 409 if isinstance(error, Conflict | NoSuchCase) else 400
    return render(request, page, context | {"error": str(error)}, status=status)


@require_POST
@may_add
def change_cases(request: Any, pk: int) -> HttpResponse:
    """Tag, untag or remove the cases that were ticked in a version's list."""
    opened = get_object_or_404(Dataset.objects.only("name"), pk=pk)
    ticked = [each for each in request.POST.getlist("case") if each.isdecimal() and len(each) < 10]
    ids = list(opened.cases.filter(position__in=ticked).values_list("key", flat=True))
    action, tags = request.POST.get("action"), [request.POST.get("tags", "")]
    try:
        if not ids:
            raise InputError(_("Tick at least one case."))
        if action != "remove" and not tags[0].strip():
            raise InputError(_("Type the tag to add or take off."))
        with editing(opened.name, request.user) as version:
            version.load(ids)
            for case_id in ids:
                if action == "remove":
                    version.remove(case_id)
                elif action == "untag":
                    version.tag(case_id, remove=tags)
                else:
                    version.tag(case_id, add=tags)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("dataset", pk)
    return redirect("dataset-edits", pk)


def edits(request: Any, pk: int) -> HttpResponse:
    dataset = _latest(pk)
    waiting = edits_of(dataset.name)
    start = number_in(request, "start", 0)
    page = list(waiting.select_related("author").order_by("-updated", "-pk")[start:][:PAGE_SIZE])
    cards = [
        _card(CaseChange(each.edit.key, each.before, each.after)) | {"pending": each}
        for each in pending(dataset, page)
    ]
    count = waiting.count()
    context = {"dataset": dataset, "cards": cards, "count": count, **_pager("?", start, count)}
    return render(request, "datasets/edits.html", context)


@require_POST
@may_add
def undo_edit(request: Any, pk: int) -> HttpResponse:
    dataset = _latest(pk)
    try:
        with editing(dataset.name, request.user) as version:
            version.undo(request.GET.get("id", ""), request.POST.get("revision", ""))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("dataset-edits", dataset.pk)


@require_POST
@may_add
def save(request: Any, pk: int) -> HttpResponse:
    try:
        saved = save_version(_latest(pk).name, request.user)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("dataset-edits", pk)
    messages.success(request, _("The edits are saved in “%(name)s”.") % {"name": saved})
    return redirect(saved)


def diff(request: Any, pk: int) -> HttpResponse:
    dataset = dataset_or_404(pk)
    against = number_in(request, "against", 0)
    before = get_object_or_404(Dataset, pk=against) if against else previous_version(dataset)
    others = Dataset.objects.filter(name=dataset.name).exclude(pk=pk).order_by("-version")
    change = request.GET.get("change", "")
    change = change if change in CHANGES else ""
    context: dict[str, Any] = {
        "dataset": dataset,
        "before": before,
        "versions": others.values_list("pk", "version")[:NAMES_OFFERED],
        "change": change,
    }
    if before:
        start = number_in(request, "start", 0)
        found = difference(before, dataset, change=change, after=start - 1, limit=PAGE_SIZE)
        count = sum(number for kind, number in found.counts.items() if change in ("", kind))
        context |= {"counts": found.counts, "cards": list(map(_card, found.cases))}
        context |= _pager(f"?against={before.pk}&change={change}&", start, count)
    return render(request, "datasets/diff.html", context)


def _pager(query: str, start: int, count: int) -> dict[str, str]:
    return {
        "previous_url": f"{query}start={max(start - PAGE_SIZE, 0)}" if start else "",
        "next_url": f"{query}start={start + PAGE_SIZE}" if start + PAGE_SIZE < count else "",
    }


def _card(change: CaseChange) -> dict[str, Any]:
    return {"id": change.id, "change": change.change, "lines": _lines(change.values)}


def _lines(
    values: dict[str, tuple[Any, Any]],
) -> list[tuple[str, list[DiffPiece], list[DiffPiece]]]:
    lines = []
    for name in sorted(values, key=lambda name: name not in TEXT_FIELDS):
        old, new = word_diff(*(shown_value(name, value) for value in values[name]))
        lines.append((title_of(name), list(map(_shortened, old)), list(map(_shortened, new))))
    return lines


def _shortened(piece: DiffPiece) -> DiffPiece:
    end = LONGEST_PIECE // 2 if piece.changed else CONTEXT_CHARACTERS
    is_long = len(piece.text) > 2 * end + 3
    return piece._replace(text=f"{piece.text[:end]} … {piece.text[-end:]}") if is_long else piece


@may_add
def add_from_run(request: Any, pk: int) -> HttpResponse:
    run, given = load_run(pk), request.POST
    case_id = request.GET.get("case", "").replace("\0", "")
    names = Dataset.objects.filter(is_draft_test=False).order_by("-pk").values_list("name")
    context: dict[str, Any] = {
        "run": run,
        "case_id": case_id,
        "names": list(dict.fromkeys(name for (name,) in names[: 10 * NAMES_OFFERED])),
        "name": given.get("dataset", request.session.get("regression_dataset", "")),
        "tags": given.get("tags", "regression"),
        "as_questions": "as_questions" in given if given else bool(run.target_settings),
        "save": "save" in given,
    }
    try:
        wanted = context["chosen"] = ResultFilter.parse(run, {} if case_id else request.GET)
        context["conditions"] = conditions_of(run, wanted)
        if request.method != "POST":
            if not case_id and not wanted.q:
                context["count"] = wanted.candidates(run).values("position").distinct().count()
            return render(request, "runs/add_to_dataset.html", context)
        done = add_to_dataset(
            run,
            context["name"],
            wanted,
            ids=[case_id] if case_id else None,
            tags=[context["tags"]],
            as_questions=context["as_questions"],
            save=context["save"],
            author=request.user,
        )
    except InputError as error:
        return _refused(request, "runs/add_to_dataset.html", context, error)
    request.session["regression_dataset"] = done.dataset.name
    messages.success(request, _told(done))
    if edits_of(done.dataset.name).exists():
        return redirect("dataset-edits", done.dataset.pk)
    return redirect(done.dataset)


def _told(done: Added) -> str:
    parts = [_("Cases added: %(count)s.") % {"count": done.added}]
    if done.known:
        parts.append(_("Already there: %(count)s.") % {"count": done.known})
    if done.unanswered:
        parts.append(_("Left out, with no answer: %(count)s.") % {"count": done.unanswered})
    return " ".join(parts)
