"""From choosing a file, through its preview and progress, to the dataset."""

from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from rubrics_app.engine.case import TEXT_FIELDS, squash
from rubrics_app.engine.errors import InputError
from rubrics_app.pages import go_to

from ..datasets.importing import checked_name
from ..datasets.limits import MAX_CASE_BYTES, MAX_CASES, MAX_NAME_LENGTH, MAX_SEED, MEGABYTE
from ..datasets.models import Dataset, Stage, Upload
from ..datasets.naming import name_from_file
from ..datasets.preview import Preview, guess_columns, preview_cases
from ..datasets.reading.columns import CHOSEN_ONLY, LABEL
from ..datasets.reading.records import Options
from ..datasets.uploads import discard, open_upload, start_import, store_upload
from .datasets import case_line, dataset_chat, file_table, listed_columns
from .highlighting import field_title

AUTOMATIC, UNUSED = "", "-"

FIELD_TITLES = {
    "output": _("Output"),
    "input": _("Input"),
    "context": _("Context"),
    "reference": _("Reference"),
    "system": _("System prompt"),
    "id": _("Id"),
    "tags": _("Tags"),
    "labels": _("Labels"),
    "spans": _("Spans"),
    "model": _("Model"),
    "messages": _("Chat messages"),
    "tool_calls": _("Tool calls"),
    "user_turns": _("Scripted user turns"),
}
ALWAYS_OFFERED = ("output", "input", "context", "reference", "id", "tags", "labels")
ENCODINGS = {
    AUTOMATIC: _("UTF-8, or as the last version"),
    "utf-8": _("Unicode (UTF-8, or UTF-16 from Excel)"),
    "cp949": _("Korean (CP949, EUC-KR)"),
    "cp1252": _("Western (Windows-1252)"),
    "mac-roman": _("Western (Mac)"),
    "cp932": _("Japanese (Shift JIS)"),
    "gb18030": _("Chinese (GB18030)"),
    "utf-16-le": _("UTF-16 with no byte order mark"),
}

may_add = permission_required("runs_app.add_dataset", raise_exception=True)
LARGEST_DRAWN_IN_A_PREVIEW = 4 * MEGABYTE


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        max_length=255,
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.json,.jsonl,.ndjson,.xlsx,.xlsm"}),
    )


class ImportForm(forms.Form):
    """Its choices of columns and sheets come from a preview, which is read with its data."""

    name = forms.CharField(
        label=_("Name"),
        max_length=MAX_NAME_LENGTH,
        help_text=_("Under a name that is taken, this becomes the next version."),
    )
    model = forms.CharField(
        label=_("Model that wrote the outputs"),
        max_length=MAX_NAME_LENGTH,
        required=False,
        help_text=_("Optional. For the cases that do not name one."),
    )
    encoding = forms.ChoiceField(label=_("Encoding"), choices=ENCODINGS.items(), required=False)
    sheet = forms.CharField(label=_("Sheet"), required=False, strip=False, widget=forms.Select)
    header_row = forms.IntegerField(
        label=_("Header row"), required=False, min_value=1, widget=forms.Select
    )
    rows = forms.CharField(label=_("List of cases"), required=False, widget=forms.Select)
    where = forms.CharField(
        label=_("Only rows with"),
        required=False,
        widget=forms.Textarea({"rows": 1}),
        help_text=_("COLUMN=VALUE, one on each line."),
    )
    sample = forms.IntegerField(
        label=_("Rows to draw at random"), required=False, min_value=1, max_value=MAX_CASES
    )
    seed = forms.IntegerField(label=_("Seed"), required=False, min_value=0, max_value=MAX_SEED)
    label_metric = forms.CharField(
        label=_("Metric that the labels are for"),
        max_length=MAX_NAME_LENGTH,
        required=False,
        help_text=_("Its key in your rubric, such as accuracy."),
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for name, title in FIELD_TITLES.items():
            self.fields[f"column_{name}"] = forms.CharField(
                label=title, required=False, strip=False, widget=forms.Select
            )

    def clean_name(self) -> str:
        try:
            return checked_name(self.cleaned_data["name"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def reading_options(self) -> dict[str, Any]:
        """As far as they are valid, so that a bad name does not take the preview away."""
        self.is_valid()
        data = self.cleaned_data
        chosen = {name: data.get(f"column_{name}") for name in FIELD_TITLES}
        if (metric := data.get("label_metric")) and chosen["labels"] != UNUSED:
            chosen[LABEL + metric] = chosen.pop("labels")
        return {
            "encoding": data.get("encoding", ""),
            "model": data.get("model", ""),
            "sheet": data.get("sheet", ""),
            "header_row": data.get("header_row"),
            "rows": data.get("rows", ""),
            "where": [line for line in data.get("where", "").splitlines() if line.strip()],
            "sample": data.get("sample"),
            "seed": (data.get("sample") and data.get("seed")) or 0,
            "columns": {
                name: "" if column == UNUSED else column
                for name, column in chosen.items()
                if column
            },
        }

    def choosing(self, columns: dict[str, str]) -> "ImportForm":
        form = ImportForm(dict(self.data.items()) | form_data({"columns": columns}))
        form.full_clean()
        return form

    def offer(self, preview: Preview) -> None:
        layout = preview.layout
        rows = {number: f"{number}: {text}" for number, text in layout.first_rows.items()}
        for name, choices, used in (
            ("sheet", {each: each for each in layout.sheets}, layout.remembered.get("sheet")),
            ("rows", {each: each for each in layout.lists}, layout.remembered.get("rows")),
            ("header_row", rows, rows.get(layout.header_row or 0)),
        ):
            is_shown = used and not self.cleaned_data.get(name)
            automatic = (
                _("Automatic: %(column)s") % {"column": used} if is_shown else _("Automatic")
            )
            self.fields[name].widget.choices = [(AUTOMATIC, automatic), *choices.items()]
        paths = preview.paths
        nested = [(_("Inside a column"), [(path, path) for path in paths])] if paths else []
        for name in FIELD_TITLES:
            chosen = self.cleaned_data.get(f"column_{name}")
            columns = dict.fromkeys(filter(None, [*preview.file_columns, chosen]))
            self.fields[f"column_{name}"].widget.choices = [
                (AUTOMATIC, _("Automatic") if chosen else _automatic(name, preview)),
                *((column, column) for column in columns if column not in (UNUSED, *paths)),
                *nested,
                (UNUSED, _("No column")),
            ]

    def column_fields(self, preview: Preview) -> dict[str, list[forms.BoundField]]:
        """A rare field is folded away, unless the file or the user has given it a column."""
        fields: dict[str, list[forms.BoundField]] = {"shown": [], "folded": []}
        for name in FIELD_TITLES:
            field = self[f"column_{name}"]
            is_shown = name in ALWAYS_OFFERED or field.data or _columns_found(name, preview)
            fields["shown" if is_shown else "folded"].append(field)
        return fields


def form_data(options: dict[str, Any]) -> dict[str, str]:
    """What the form held when it gave these options."""
    data = dict(options)
    if "where" in options:
        data["where"] = "\n".join(options["where"])
    for field, column in options.get("columns", {}).items():
        name, _dot, metric = field.partition(".")
        data[f"column_{name}"] = column or UNUSED
        if metric:
            data["label_metric"] = metric
    return data


def _columns_found(name: str, preview: Preview) -> list[str]:
    found = [column for field, column in preview.sources.items() if field.split(".")[0] == name]
    if name in CHOSEN_ONLY:
        found += [column for column in preview.file_columns if squash(column) == squash(name)]
    return found


def _automatic(name: str, preview: Preview) -> str:
    if not (found := _columns_found(name, preview)):
        return gettext("Automatic: none found")
    return gettext("Automatic: %(column)s") % {"column": ", ".join(found)}


@may_add
def upload(request: Any) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        name = request.GET.get("name", "").replace("\0", "") or name_from_file(file.name)
        stored = store_upload(file, request.user, name[:MAX_NAME_LENGTH])
        return go_to(request, stored.get_absolute_url())
    context = {
        "form": form,
        "max_bytes": settings.MAX_UPLOAD_BYTES,
        "max_megabytes": settings.MAX_UPLOAD_BYTES // MEGABYTE,
        "max_cases": MAX_CASES,
        "max_case_megabytes": MAX_CASE_BYTES // MEGABYTE,
    }
    template = "datasets/upload.html#form" if request.htmx else "datasets/upload.html"
    return render(request, template, context, status=400 if form.errors else 200)


@may_add
def preview(request: Any, pk: int) -> HttpResponse:
    stored = get_object_or_404(Upload, pk=pk, author=request.user)
    if stored.dataset:
        return _finished(request, stored, stored.dataset)
    if stored.stage != Stage.PREVIEW:
        template = "datasets/progress.html#progress" if request.htmx else "datasets/progress.html"
        return render(request, template, {"upload": stored})
    if request.htmx and request.method == "GET":  # The import that was being watched has failed.
        return go_to(request, request.path)
    form = ImportForm(request.POST or form_data(stored.options))
    if form.is_valid() and "import" in request.POST:
        start_import(stored, form.reading_options() | {"name": form.cleaned_data["name"]})
        return go_to(request, request.path)
    return _preview_page(request, stored, form)


@may_add
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    if Upload.objects.filter(pk=pk).exists():  # A second click finds it gone.
        discard(get_object_or_404(Upload, pk=pk, author=request.user).pk)
    return redirect("datasets")


def _preview_page(request: Any, stored: Upload, form: ImportForm) -> HttpResponse:
    found, options = _read(stored, form), form.reading_options()
    is_remembered = "columns" in found.layout.remembered and not found.needs_output
    guessed = {} if options["columns"] or is_remembered else guess_columns(found)
    if guessed:
        form = form.choosing(guessed)
        found = _read(stored, form)
    if found.needs_metric:
        form = form.choosing({"labels": found.sources["labels"]})
    form.offer(found)
    judged = listed_columns(found.columns, TEXT_FIELDS)
    context = {
        "upload": stored,
        "form": form,
        "preview": found,
        "error": found.error or ("" if request.POST else stored.error),
        "guessed": guessed,
        "column_fields": (found.file_columns or options["columns"]) and form.column_fields(found),
        "file_table": None if found.cases else file_table(found.records),
        "titles": list(map(field_title, judged)),
        "kept": [name for name in found.columns if name not in judged],
        "lines": [case_line(case, judged) for case in found.cases],
        "chat": next(filter(None, map(dataset_chat, found.cases)), None),
        "has_notes": any(case.tags or case.labels for case in found.cases),
    }
    template = "datasets/preview.html#reading" if request.htmx else "datasets/preview.html"
    return render(request, template, context)


def _read(stored: Upload, form: ImportForm) -> Preview:
    with open_upload(stored) as file:
        options = Options(stored.filename, **form.reading_options())
        if stored.size > LARGEST_DRAWN_IN_A_PREVIEW:  # A draw reads the whole file.
            options = replace(options, sample=None, seed=0)
        return preview_cases(file, options, form.cleaned_data.get("name", ""))


def _finished(request: HttpRequest, stored: Upload, dataset: Dataset) -> HttpResponse:
    if dataset.created < stored.created:
        messages.info(
            request, gettext("This version has exactly those cases, so no new one was made.")
        )
    else:
        messages.success(request, gettext("The cases were imported."))
    return go_to(request, dataset.get_absolute_url())
