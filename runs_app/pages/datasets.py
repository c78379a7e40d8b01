"""The list of datasets, a dataset's cases, and deleting one."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.db.models import Exists, OuterRef, Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from rubrics_app.engine.case import TEXT_FIELDS, Case, Span, squash, well_formed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scoring.explanation import Mark
from rubrics_app.engine.turns import Text, Turn
from rubrics_app.engine.values import as_text

from ..datasets import export
from ..datasets.cases import cases_with, find_page, load_cases
from ..datasets.editing import edits_of
from ..datasets.models import Dataset, Upload
from ..datasets.reading.parsing import user_turns
from ..datasets.reading.records import Record
from ..lifecycle.delete import delete_dataset
from ..models import Run
from ..results.excerpts import readable_output
from .chat import ShownChat, is_chat_case, shown_chat
from .highlighting import field_title, highlighted
from .lookup import dataset_or_404, number_in

EXCERPT_CHARACTERS = 160
FILE_COLUMNS_SHOWN = 30
PAGE_SIZE = 50
TAGS_OFFERED = 200
VERSIONS_OFFERED = 30


class Line(NamedTuple):
    case: Case
    excerpts: list[str]
    labels: list[tuple[str, str]]
    position: int


def case_line(case: Case, columns: list[str], position: int = 0) -> Line:
    texts = (readable_output(case) if name == "output" else case.text(name) for name in columns)
    excerpts = list(map(_excerpt, texts))
    return Line(case, excerpts, list(case.labels.items()), position)


def listed_columns(columns: list[str], fields: Collection[str]) -> list[str]:
    """Those worth a place in a table. In a question set, `user_turns` is the question."""
    asks = "output" not in columns
    return [name for name in columns if name in fields or (asks and squash(name) == "userturns")]


def file_table(records: list[Record]) -> tuple[list[str], list[list[str]]]:
    """The names and first cells of a file's columns."""
    names = list(dict.fromkeys(name for record in records for name in record.values))
    names = names[:FILE_COLUMNS_SHOWN]
    try:
        rows = [[_excerpt(as_text(each.values.get(name))) for name in names] for each in records]
    except RecursionError:
        rows = []
    return list(map(_excerpt, names)), rows


def labelled_marks(case: Case) -> list[Mark]:
    return [
        Mark("output", Span(start, end), "violation", key, "") for key, start, end in case.spans
    ]


def dataset_chat(case: Case) -> ShownChat | None:
    """A question's scripted turns are a chat too, which nobody has answered yet."""
    if is_chat_case(case):
        return shown_chat(case, labelled_marks(case))
    try:
        asked = [] if "output" in case.fields else user_turns(case)
    except InputError:
        return None
    turns = [Turn("user", "user", [Text(text, text)]) for text in asked]
    return shown_chat(Case(case.id, {}, messages=turns))._replace(fields=set()) if turns else None


def _excerpt(text: str) -> str:
    return well_formed(text[:EXCERPT_CHARACTERS]) + ("…" if text[EXCERPT_CHARACTERS:] else "")


def datasets(request: Any) -> HttpResponse:
    newer = Dataset.objects.filter(name=OuterRef("name"), version__gt=OuterRef("version"))
    latest = Dataset.objects.filter(~Exists(newer), name__icontains=_text(request, "q"))
    if before := number_in(request, "before", 0):
        latest = latest.filter(pk__lt=before)
    page = list(latest.defer("tags").select_related("author").order_by("-pk")[: PAGE_SIZE + 1])
    context = {
        "datasets": page[:PAGE_SIZE],
        "before": page[PAGE_SIZE - 1].pk if page[PAGE_SIZE:] else None,
        "uploads": Upload.objects.filter(author=request.user, dataset=None).order_by("-pk")[:5],
    }
    return render(request, "datasets/list.html", context)


def dataset(request: Any, pk: int) -> HttpResponse:
    shown = get_object_or_404(Dataset.objects.select_related("author"), pk=pk)
    context = {"dataset": shown, **_case_rows(request, shown)}
    if request.htmx:
        return render(request, "datasets/dataset.html#rows", context)
    versions = Dataset.objects.filter(name=shown.name).only(
        "version", "size", "created", "questions"
    )
    tags = dict(Counter(shown.tags).most_common(TAGS_OFFERED))
    if tag := context["tag"]:
        tags[tag] = shown.tags.get(tag, 0)
    context |= {
        "versions": versions.order_by("-version")[:VERSIONS_OFFERED],
        "run_count": shown.all_runs.count(),
        "edit_count": edits_of(shown.name).count(),
        "tags": sorted(tags.items()),
        "labelled": sorted(shown.labelled.items()),
    }
    return render(request, "datasets/dataset.html", context)


def case(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    shown = dataset_or_404(pk)
    if position >= shown.size:
        raise Http404
    found = load_cases(pk, [position])[position]
    chat = dataset_chat(found)
    in_chat = chat.fields if chat else set()
    context = {
        "dataset": shown,
        "case": found,
        "position": position,
        "is_edited": edits_of(shown.name).filter(key=found.id).exists(),
        "labels": sorted(found.labels.items()),
        "chat": chat,
        "shows_output": shown.has_outputs and "output" not in in_chat,
        "output": highlighted(found.output, labelled_marks(found)),
        "spans": [(metric, found.output[start:end]) for metric, start, end in found.spans],
        "fields": [
            (field_title(name), value if isinstance(value, list) else [value])
            for name in TEXT_FIELDS
            if name not in ("output", *in_chat) and (value := found.fields.get(name))
        ],
        "others": [
            (name, found.text(name))
            for name in shown.columns
            if name in found.fields and name not in TEXT_FIELDS
        ],
    }
    return render(request, "datasets/case.html", context)


def download(request: HttpRequest, pk: int, file_format: str) -> HttpResponseBase:
    if file_format not in export.CONTENT_TYPES:
        raise Http404
    return export.download(get_object_or_404(Dataset, pk=pk), file_format)


@permission_required("runs_app.delete_dataset", raise_exception=True)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Dataset, pk=pk)
    if request.method == "POST":
        delete_dataset(shown, request.user)
        messages.success(request, _("“%(name)s” was deleted.") % {"name": shown})
        return redirect("datasets")
    context = {
        "dataset": shown,
        "run_count": shown.all_runs.count(),
        "runs": shown.all_runs.order_by("-pk")[:10],
        "baselines": shown.all_runs.filter(
            Q(pin__isnull=False) | Q(pk__in=Run.objects.values("baseline"))
        ).order_by("-pk")[:10],
        "has_other_versions": Dataset.objects.filter(name=shown.name).exclude(pk=pk).exists(),
    }
    return render(request, "datasets/delete.html", context)


def _case_rows(request: HttpRequest, shown: Dataset) -> dict[str, Any]:
    tag, label = _text(request, "tag").casefold(), _text(request, "label")
    # A search that ran out of time goes on by itself, until its page is full.
    had = min(number_in(request, "had", 0), PAGE_SIZE - 1)
    after = number_in(request, "after", -1)
    candidates = cases_with(shown, tag=tag, label=label)
    text = _text(request, "q")
    page = find_page(shown.pk, candidates, text=text, after=after, limit=PAGE_SIZE - had)
    columns = listed_columns(shown.columns, ("input", "output"))
    cases = load_cases(shown.pk, page.positions)
    had += len(cases)
    edited = edits_of(shown.name).filter(key__in=[case.id for case in cases.values()])
    return {
        "edited": set(edited.values_list("key", flat=True)),
        "tag": tag,
        "label": label,
        "titles": list(map(field_title, columns)),
        "lines": [case_line(case, columns, position) for position, case in cases.items()],
        "after": page.after,
        "had": had if had < PAGE_SIZE else None,
        "searched": (page.after or 0) + 1,
    }


def _text(request: HttpRequest, name: str) -> str:
    return request.GET.get(name, "").replace("\0", "").strip()
