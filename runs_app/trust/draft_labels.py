"""Gather the cases that people have labelled for a rubric, and store them as one dataset."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import F, Q, QuerySet

from rubrics_app.engine.case import Case
from rubrics_app.engine.digests import digest
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.turns import Chat
from rubrics_app.models import Rubric
from rubrics_app.versions import Author

from ..database import positions_in
from ..datasets.case_labels import metric_labels, theme_rules, themes_of
from ..datasets.cases import cases_with, latest_version, load_cases
from ..datasets.importing import Source, checked_name, create_dataset
from ..datasets.models import Dataset, StoredCase
from ..models import Decision, State
from ..results.decisions import case_digest

# One click pays for these twice, with no estimate, and its request waits while they are copied.
MOST_CASES = 1_000
# Reviewers' labels are no fair sample. Under this prefix they can never measure a judge.
LABEL_PREFIX = "test/"

DatasetPosition = tuple[int, int]
"""A dataset's id, and a position in it."""


def offered_datasets() -> QuerySet[Dataset]:
    """For lists to choose from. A draft test's cases are gone by the next test."""
    return Dataset.objects.filter(is_draft_test=False)


def themed_datasets(rubric: Rubric, metrics: Mapping[str, Metric]) -> list[Dataset]:
    """The latest version of each whose themes became these metrics' rules, the newest first."""
    rules = theme_rules(rubric.pk, metrics.values()).order_by("-pk")
    names = dict.fromkeys(rules.values_list("theme__dataset_name", flat=True))
    return list(filter(None, map(latest_version, names)))


def labelled_datasets(rubric: Rubric, metrics: Mapping[str, Metric]) -> list[Dataset]:
    """The latest version of each that has labels for one of the metrics, the newest first."""
    if not metrics:
        return []
    datasets = offered_datasets().filter(labelled__has_any_keys=list(metrics)).order_by("-pk")
    latest = {dataset.name: dataset for dataset in themed_datasets(rubric, metrics)}
    for dataset in datasets.only("name", "version", "labelled")[:100]:
        latest.setdefault(dataset.name, dataset)
    return list(latest.values())


def labelled_cases(
    rubric: Rubric, metrics: Mapping[str, Metric], dataset: Dataset | None
) -> list[Case]:
    """Each case once. A review outranks a dataset's label, and a later review an earlier one."""
    cases: dict[str, Case] = {}
    reviewed = list(_reviewed(rubric, metrics))
    for case in [*reviewed, *(_in_dataset(rubric, metrics, dataset) if dataset else ())]:
        identity = _identity(case)
        if len(cases) < MOST_CASES or identity in cases:
            known = cases.setdefault(identity, case)
            known.labels = case.labels | known.labels
    return list(cases.values())


def _identity(case: Case) -> str:
    """All of a case counts, since the draft may read more of it than the reviewed metric did."""
    texts = {name: text for name in sorted(case.fields) if (text := case.text(name))}
    return digest(texts, case.tags, case.text("messages"))


def _in_dataset(rubric: Rubric, metrics: Mapping[str, Metric], dataset: Dataset) -> Iterator[Case]:
    """A case's own label outranks an imported one."""
    own: dict[int, dict[str, str]] = defaultdict(dict)
    for key, metric in metrics.items():
        themes = themes_of(rubric.pk, metric, metrics)
        for label, positions in metric_labels(dataset.pk, key, themes).items():
            for position in positions:
                own[position][key] = label
    labelled = _labelled_positions(dataset, metrics, own)
    chosen = random.Random(0).sample(labelled, min(len(labelled), MOST_CASES))
    for position, case in load_cases(dataset.pk, chosen).items():
        labels = {key: label for key, label in case.labels.items() if key in metrics}
        yield replace(case, labels=labels | own[position])


def _labelled_positions(
    dataset: Dataset, keys: Collection[str], known: Collection[int]
) -> Sequence[int]:
    """Seeking imported labels reads every case, so it is done only where some have one."""
    if any(dataset.labelled.get(key) == dataset.size for key in keys):
        return range(dataset.size)
    imported = [cases_with(dataset, label=key) for key in keys if key in dataset.labelled]
    return sorted({*known, *(positions_in(reduce(or_, imported)) if imported else ())})


def _reviewed(rubric: Rubric, keys: Collection[str]) -> Iterator[Case]:
    """The newest first. A label outlives the wording of the metric that it was given under."""
    ladders = _ladders(rubric, keys)
    found = (
        Decision.objects.settling()
        .filter(Q(run__snapshot__rubric=rubric) | Q(run=None), metric_digest__in=ladders)
        .annotate(dataset_id=F("run__dataset"), run_state=F("run__state"))
    )
    decisions = list(found.order_by("-pk")[: 4 * MOST_CASES])
    cases = _cases_of(decisions, ladders)
    latest: dict[tuple[str, str], Decision] = {}
    for each in decisions:
        if each.pk in cases:
            latest.setdefault((each.metric_digest, _identity(cases[each.pk])), each)
    for decision in latest.values():
        # Setting a check aside hands the case to the judge. It does not say what is right.
        if not decision.waived:
            yield replace(cases[decision.pk], labels={decision.metric: decision.status})


def _ladders(rubric: Rubric, keys: Collection[str]) -> dict[str, Ladder]:
    """Every wording that these metrics have had, by digest."""
    metrics = (metric for each in rubric.snapshots.all() for metric in each.definition.metrics)
    wordings = {metric.digest: metric for metric in metrics if metric.key in keys}
    return {name: Ladder(metric) for name, metric in wordings.items()}


def _cases_of(decisions: list[Any], ladders: dict[str, Ladder]) -> dict[int, Case]:
    """By the decision's id. One whose case is in no dataset any more is left out."""
    places = {}
    orphans = []
    for each in decisions:
        if each.run_state in (None, State.DELETING):
            orphans.append(each)
        else:
            places[each.pk] = (each.dataset_id, each.position)
    cases = _load(places.values())
    return {pk: cases[place] for pk, place in places.items()} | _find_cases(orphans, ladders)


def _find_cases(decisions: list[Decision], ladders: dict[str, Ladder]) -> dict[int, Case]:
    """With its run gone, a decision knows its case by id, position and digest."""
    stored = StoredCase.objects.filter(
        dataset__in=Dataset.objects.all(), key__in={each.case_key for each in decisions}
    )
    namesakes = defaultdict(list)
    for row in stored.values_list(
        "key", "text", "tags", "dataset_id", "position", "dataset__created", named=True
    ):
        namesakes[row.key].append(row)
    # Versions of a dataset mostly hold the same text, which is read once.
    places = {
        (row.key, row.text, row.tags): (row.dataset_id, row.position)
        for rows in namesakes.values()
        for row in rows
    }
    cases = _load(places.values())
    found = {}
    for decision in decisions:
        ladder = ladders[decision.metric_digest]
        likeliest_last = sorted(
            namesakes[decision.case_key],
            key=lambda row: (
                row.dataset__created <= decision.created,
                row.position == decision.position,
                row.dataset_id,
            ),
        )
        for row in reversed(likeliest_last):
            case = cases[places[row.key, row.text, row.tags]]
            if case_digest(case, ladder.plan(case)) == decision.case_digest:
                found[decision.pk] = case
                break
    return found


def _load(places: Iterable[DatasetPosition]) -> dict[DatasetPosition, Case]:
    positions = defaultdict(list)
    for dataset_id, position in places:
        positions[dataset_id].append(position)
    return {
        (dataset_id, position): case
        for dataset_id, wanted in positions.items()
        for position, case in load_cases(dataset_id, wanted).items()
    }


def store_test_cases(
    rubric: Rubric,
    cases: list[Case],
    columns: Collection[str],
    author: Author,
    check: Callable[[Dataset], None],
) -> Dataset:
    """`columns` are kept even where every case leaves them blank. `check` may refuse the cases."""
    ids: set[str] = set()
    renamed = []
    for number, case in enumerate(cases, 1):
        case_id = f"{case.id[:190]}~{number}" if case.id in ids else case.id
        ids.add(case_id)
        labels = {LABEL_PREFIX + key: label for key, label in sorted(case.labels.items())}
        renamed.append(replace(case, id=case_id, labels=labels, spans=[], model=""))
    name, source = checked_name(f"{rubric.name[:180]} (draft test)"), Source()
    source.digest = digest(list(columns), list(map(_content, renamed)))
    # A draft is mostly tested again and again on the same cases.
    if (latest := latest_version(name)) and latest.source_digest == source.digest:
        check(latest)
        return latest
    return create_dataset(
        renamed,
        name=name,
        columns=columns,
        author=author,
        check=check,
        is_draft_test=True,
        source=source,
    )


def _content(case: Case) -> tuple[Any, ...]:
    chat = Chat.of(case.messages)
    return case.id, case.fields, case.tags, case.labels, chat.saved, chat.reply
