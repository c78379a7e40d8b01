"""Start a run: store its files, and lay down its chunks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import PurePath
from typing import IO, Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.engine.scoring.canaries import CanaryState, canaries_of
from rubrics_app.judges.keys import find_judge
from rubrics_app.models import Snapshot
from rubrics_app.versions import Author, store

from ..datasets.cases import find_dataset, latest_version
from ..datasets.importing import checked_name, import_cases
from ..datasets.last_options import destination
from ..datasets.models import Dataset
from ..datasets.naming import name_from_file
from ..datasets.reading.columns import parse_choices
from ..execution.chunks import canary_chunk
from ..models import AbsentCases, Chunk, Run, RunLabel
from ..results.answers import answers_as_dataset, copy_questions, figures_in, keep_copy
from ..results.baseline_records import BaselineRecord, record_baseline
from ..results.baselines import find_baseline, find_run, pinned_baseline
from ..results.storage import chunk_size
from ..wake import wake_workers
from .options import OPTIONS, Settings
from .validation import check_cases, check_settings

TAGS_TALLIED = 50
SAMPLING = ("where", "sample", "seed")
READING = ("encoding", "sheet", "header_row", "rows", *SAMPLING)


# The settings that a run keeps in a column of the same name.
STORED = [each.name for each in fields(Settings) if each.name in {f.name for f in Run._meta.fields}]


def settings_from(given: Mapping[str, Any], rubric: Rubric | Snapshot, **found: Any) -> Settings:
    """From options as the command, the API or the form gives them, and what is `found` already."""
    values = {name: given[name] for name in (*OPTIONS, "labels") if name in given}
    if isinstance(baseline := values.get("baseline"), str):
        target = found.get("target")
        name, before = target.name if target else "", given.get("baseline_before")
        values["baseline"] = find_baseline(baseline, current_name(rubric), name, before)
    values |= found
    if isinstance(second := values.get("second_opinion"), str):
        values["second_opinion"] = find_judge(second).endpoint
    return Settings(**values)


def launch(
    snapshot: Snapshot,
    dataset: Dataset,
    settings: Settings,
    *,
    author: Author = None,
    in_command: bool = False,
    request_key: str | None = None,
    is_checked: bool = False,
) -> Run:
    """Workers take the run, unless it is `in_command`: then the caller drains it.

    What `store_inputs` gave `is_checked`, which can mean reading every case.
    """
    if request_key and (known := Run.objects.filter(request_key=request_key).first()):
        return known
    if not is_checked:
        check_settings(snapshot.definition, settings)
        check_cases(snapshot.definition, dataset, settings.target)
    run = unsaved_run(snapshot, dataset, settings)
    run.author, run.in_command, run.request_key = author, in_command, request_key or None
    records = record_baseline(run.baseline, run.rubric, dataset) if run.baseline else {}
    if settings.target:
        run.dataset = copy_questions(dataset, settings.target)
    else:
        run.figures = figures_in(dataset)
    open_books(run, records)
    try:
        with transaction.atomic():
            run.save()
            if settings.target:
                keep_copy(run.dataset)
            RunLabel.objects.bulk_create(
                RunLabel(run=run, key=key, value=value) for key, value in settings.labels.items()
            )
            AbsentCases.objects.bulk_create(
                record.absent_cases(run, key)
                for key, record in records.items()
                if record.last_known
            )
            Chunk.objects.bulk_create(chunks_of(run, records))
    except IntegrityError:
        if request_key and (known := Run.objects.filter(request_key=request_key).first()):
            return known
        raise
    if not in_command:
        wake_workers()
    return run


def unsaved_run(snapshot: Snapshot, dataset: Dataset, settings: Settings) -> Run:
    rubric = snapshot.definition
    endpoints = settings.endpoints if rubric.is_judged else []
    second = settings.second_opinion if rubric.is_judged else None
    baseline = None if settings.is_draft_test else settings.baseline
    if baseline is None and settings.use_pin and not settings.is_draft_test:
        baseline = pinned_baseline(current_name(snapshot))
    return Run(
        **{name: getattr(settings, name) for name in STORED} | {"baseline": baseline},
        snapshot=snapshot,
        version=snapshot.version,
        dataset=dataset,
        size=dataset.size,
        judges=[endpoint.model_dump(mode="json") for endpoint in endpoints],
        second_judge=second and second.model_dump(mode="json"),
        target_settings=settings.target and settings.target.model_dump(mode="json"),
        has_baseline=baseline is not None,
    )


def open_books(run: Run, baseline: Mapping[str, BaselineRecord]) -> None:
    for tally in run.tallies:
        for tag, of_tag in tally.by_tag.items():
            of_tag.cases = run.dataset.tags.get(tag, 0)
        if record := baseline.get(tally.metric.key):
            record.tell(tally)
        run.counts[tally.metric.key] = tally.as_data()
    commonest = Counter(run.dataset.tags).most_common(TAGS_TALLIED)
    run.tag_counts = {tag: {} for tag, _count in commonest}
    run.usage = [{} for _judge in run.all_judges]
    run.canary_states = list(canaries_of(run.rubric, len(run.judges), bool(run.second_judge)))
    run.gate = run.gate_result().level.value  # Absent cases can block before any is judged.


def chunks_of(run: Run, baseline: Mapping[str, BaselineRecord]) -> list[Chunk]:
    chunks = [
        canary_chunk(run, index)
        for index, canary in enumerate(run.canaries)
        if canary.state is CanaryState.PENDING
    ]
    size = chunk_size(run)
    for start in range(0, run.size, size):
        part = {key: record.letters[start : start + size] for key, record in baseline.items()}
        chunk = Chunk(run=run, start=start, stop=min(start + size, run.size), baseline=part)
        for key, record in baseline.items():
            if any(unfired := record.unfired[start : start + size]):
                chunk.unfired[key] = unfired
        chunks.append(chunk)
    return chunks


@dataclass(frozen=True)
class CaseFile:
    file: IO[bytes]
    place: str
    """What messages call it."""
    options: dict[str, Any] = field(default_factory=dict)
    """For `import_cases`."""

    @classmethod
    def read_as(
        cls, file: IO[bytes], place: str, given: Mapping[str, Any], **more: Any
    ) -> "CaseFile":
        """With the options for reading it, under the names that the command and the API share."""
        filename = PurePath(place).name
        options = {
            "filename": filename,
            "name": given.get("dataset_name") or name_from_file(filename),
            "columns": parse_choices(list(given.get("column", ()))),
            "model": given.get("written_by", ""),
        }
        plain = {name: given[name] for name in READING if name in given}
        return cls(file, place, options | plain | more)

    def read_like_the_stored_one(self) -> "CaseFile":
        """For an import that will not see the history."""
        is_cut = bool(self.options.get("where") or self.options.get("sample"))
        _name, last = destination(checked_name(self.options["name"]), is_cut)
        return replace(self, options={"read_like": last} | self.options)

    def imported(self, check: Callable[[Dataset], None], author: Author) -> Dataset:
        try:
            return import_cases(self.file, check=check, author=author, **self.options)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from error


@dataclass(frozen=True)
class AnswersOf:
    """A run's answers, to be judged again. Like a file, they are stored only with their run."""

    run: Run

    def imported(self, check: Callable[[Dataset], None], author: Author) -> Dataset:
        check(self.run.dataset)
        return answers_as_dataset(self.run, author=author)


def find_cases(reference: str) -> Dataset | AnswersOf:
    """`NAME` or `NAME@2` for a dataset, and `run:12` or `run:KEY=VALUE` for what a run judged."""
    if not reference.startswith("run:") or latest_version(reference):
        return find_dataset(reference)
    return cases_of(find_run(reference.removeprefix("run:")))


def check_not_sampled(given: Mapping[str, Any]) -> None:
    """For stored cases, all of which would otherwise be judged and paid for."""
    if any(map(given.get, SAMPLING)):
        raise InputError(
            _(
                "`where` and `sample` choose among a file's rows. "
                "Download these cases, and give the file."
            )
        )


def cases_of(run: Run) -> Dataset | AnswersOf:
    return AnswersOf(run) if run.target_settings else run.dataset


def definition_of(rubric: Rubric | Snapshot) -> Rubric:
    return rubric.definition if isinstance(rubric, Snapshot) else rubric


def current_name(rubric: Rubric | Snapshot) -> str:
    """An earlier version keeps the name that it had, which another rubric may have taken since."""
    if isinstance(rubric, Snapshot) and rubric.rubric_id:
        return rubric.rubric.name
    return definition_of(rubric).name


def start(
    rubric: Rubric | Snapshot,
    cases: Dataset | CaseFile | AnswersOf,
    settings: Settings,
    *,
    publish: bool,
    author: Author = None,
    in_command: bool = False,
    request_key: str | None = None,
) -> Run:
    snapshot, dataset = store_inputs(rubric, cases, [settings], publish, author)
    return launch(
        snapshot,
        dataset,
        settings,
        author=author,
        in_command=in_command,
        request_key=request_key,
        is_checked=True,
    )


def store_inputs(
    rubric: Rubric | Snapshot,
    cases: Dataset | CaseFile | AnswersOf,
    runs: Sequence[Settings],
    publish: bool,
    author: Author = None,
) -> tuple[Snapshot, Dataset]:
    """Whatever can be refused of any of these runs is refused before anything is stored."""
    definition = definition_of(rubric)
    for settings in runs:
        check_settings(definition, settings)

    def check(dataset: Dataset) -> None:
        for settings in runs:
            check_cases(definition, dataset, settings.target)

    if isinstance(cases, AnswersOf) and all(settings.target for settings in runs):
        cases = cases.run.given_dataset  # Without the sources that the earlier target gave.
    if isinstance(cases, Dataset):
        check(cases)
    else:
        cases = cases.imported(check, author)
    if isinstance(rubric, Rubric):
        rubric = store(rubric, publish=publish, author=author)
    return rubric, cases
