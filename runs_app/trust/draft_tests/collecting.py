"""Gather the cases that people have labelled for a rubric, and store them as one dataset."""

import io
import random
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

import orjson
from django.db.models import F

from rubrics_app.engine.case import Case
from rubrics_app.engine.digests import digest
from rubrics_app.models import Rubric
from rubrics_app.versions import Author

from ...datasets.cases import cases_with, load_cases
from ...datasets.importing import import_cases
from ...datasets.models import Dataset
from ...datasets.spreadsheets import column_title
from ...models import State
from ...pairing import JSONArray
from ...reviews.models import Decision

# One click pays for these twice, with no estimate, and its request waits while they are copied.
MOST_CASES = 1_000
# Reviewers' labels are no fair sample. Under this prefix they can never measure a judge.
LABEL_PREFIX = "test/"


def labelled_datasets(metric_keys: Collection[str]) -> list[Dataset]:
    """The latest version of each that has labels for one of the metrics, the newest first."""
    if not metric_keys:
        return []
    datasets = Dataset.objects.filter(labelled__has_any_keys=list(metric_keys)).order_by("-pk")
    latest: dict[str, Dataset] = {}
    for dataset in datasets.only("name", "version", "labelled")[:100]:
        latest.setdefault(dataset.name, dataset)
    return list(latest.values())


def labelled_cases(rubric: Rubric, keys: Collection[str], dataset: Dataset | None) -> list[Case]:
    """Each case once. A review outranks an import, and a later review an earlier one."""
    cases: dict[str, Case] = {}
    reviewed = list(_reviewed(rubric, keys))
    for case in [*reviewed, *(_imported(dataset, keys) if dataset else ())]:
        identity = digest({name: case.text(name) for name in sorted(case.fields)}, case.tags)
        if len(cases) < MOST_CASES or identity in cases:
            known = cases.setdefault(identity, case)
            known.labels = case.labels | known.labels
    return list(cases.values())


def _imported(dataset: Dataset, keys: Collection[str]) -> Iterator[Case]:
    labelled = reduce(or_, (cases_with(dataset, label=key) for key in keys))
    positions = sorted(orjson.loads(labelled.aggregate(all=JSONArray("position"))["all"]))
    chosen = random.Random(0).sample(positions, min(len(positions), MOST_CASES))
    for case in load_cases(dataset.pk, chosen).values():
        yield replace(case, labels={k: label for k, label in case.labels.items() if k in keys})


def _reviewed(rubric: Rubric, keys: Collection[str]) -> Iterator[Case]:
    """The newest first. A label outlives the wording of the metric that it was given under."""
    decisions = (
        Decision.objects.filter(run__snapshot__rubric=rubric, metric__in=keys)
        .exclude(run__state=State.DELETING)
        .annotate(dataset_id=F("run__dataset"))
        .select_related("previous")
    )
    latest: dict[tuple[str, str], tuple[int, Decision]] = {}
    for each in decisions.order_by("-pk")[: 4 * MOST_CASES]:
        latest.setdefault((each.metric_digest, each.case_digest), (each.dataset_id, each))
    labels = [
        (dataset_id, decision.position, {decision.metric: held.status})
        for dataset_id, decision in latest.values()
        # Setting a check aside hands the case to the judge. It does not say what is right.
        if (held := decision.carried_forward()) and not held.waived
    ]
    positions: dict[int, list[int]] = {}
    for dataset_id, position, _label in labels:
        positions.setdefault(dataset_id, []).append(position)
    cases = {dataset_id: load_cases(dataset_id, at) for dataset_id, at in positions.items()}
    for dataset_id, position, label in labels:
        yield replace(cases[dataset_id][position], labels=label)


def store_cases(rubric: Rubric, cases: list[Case], columns: Collection[str], by: Author) -> Dataset:
    """`columns` are kept even where every case leaves them blank."""
    names = sorted({*columns, *(name for case in cases for name in case.fields)})
    ids: set[str] = set()
    file = io.BytesIO()
    for number, case in enumerate(cases, 1):
        case_id = f"{case.id[:190]}~{number}" if case.id in ids else case.id
        ids.add(case_id)
        labels = {LABEL_PREFIX + key: label for key, label in case.labels.items()}
        fields = {column_title(name): case.fields.get(name, "") for name in names}
        file.write(orjson.dumps({**fields, "id": case_id, "tags": case.tags, "labels": labels}))
        file.write(b"\n")
    name = f"{rubric.name[:180]} (draft test)"
    return import_cases(file, filename="labelled.jsonl", name=name, author=by)
