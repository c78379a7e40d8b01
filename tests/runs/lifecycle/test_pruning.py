import io
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.engine.targets.model import callable_target
from rubrics_app.projects import Project, in_project
from rubrics_app.versions import store
from runs_app.datasets.case_labels import CaseLabel
from runs_app.datasets.models import CaseText, Dataset
from runs_app.execution import chunks
from runs_app.execution.worker import drain
from runs_app.lifecycle import prune as pruning
from runs_app.lifecycle.delete import delete_run, finish_deletions
from runs_app.lifecycle.launch import Settings, launch
from runs_app.lifecycle.resume import run_again
from runs_app.models import (
    Action,
    Chunk,
    Decision,
    Delivery,
    Result,
    Run,
    State,
    StoredVerdict,
    Webhook,
)
from runs_app.results.baselines import accept, find_baseline, find_run, pin
from runs_app.reviews.deciding import Choice, decide
from runs_app.trust.draft_labels import labelled_cases
from tests.support import servers
from tests.support.runs import drained, fresh, launch_run, make_dataset, make_run, report_of

from ..execution.test_recovery import RUBRIC, cases

CHECKS = """
name: Support
metrics:
  - key: promises
    rules: [{key: banned, if: {check: contains, any_of: [guarantee]}}]
    gate: {block: {regressions_over: 0}}
"""


def run_of(output, **settings):
    return make_run(CHECKS, [{"id": "a", "input": "Refund?", "output": output}], **settings)


def run_on(branch, target=None):
    question = [{"id": "a", "input": f"Q{Run.objects.count()}"}]
    if target is None:
        return run_of(f"{Run.objects.count()}", labels={"branch": branch})
    with callable_target(lambda case: "Yes.") as bot:
        named = bot.model_copy(update={"name": target})
        settings = Settings(target=named, labels={"branch": branch, "target": target})
        run = launch(store(load_rubric(CHECKS)), make_dataset(question), settings, in_command=True)
        drain(run.pk)
    return fresh(run)


def let_days_pass(days=40):
    earlier = {name: F(name) - timedelta(days=days) for name in ("created", "ended")}
    Run.objects.update(**earlier)
    Dataset.with_hidden.update(created=earlier["created"])


def prune(*options):
    out = io.StringIO()
    call_command("prune", "--older-than=30", "--no-shrink", *options, stdout=out)
    return out.getvalue()


def versions():
    return sorted(map(str, Dataset.with_hidden.all()))


def test_baselines_stay_and_labels_find_what_they_found(db):
    main = {"labels": {"branch": "main"}}
    gone, accepted, good = run_of("1", **main), run_of("2", **main), run_of("3", **main)
    blocked = [run_of(f"guarantee {n}", baseline=good, **main) for n in range(2)]
    pinned, compared = run_of("4"), run_of("5")
    accept(accepted, None)
    pin(pinned)
    let_days_pass()
    recent = run_of("6", baseline=compared)
    listed = prune("--dry-run")
    assert f"Remove run {gone.pk}\n" in listed and "Remove dataset cases@1\n" in listed
    assert f"Keep run {good.pk}: found by branch=main" in listed
    assert (Run.objects.count(), len(versions())) == (8, 8)
    assert "Runs removed: 2. Dataset versions removed: 2. Old runs kept: 5." in prune()
    assert set(Run.with_hidden.all()) == {accepted, good, blocked[1], pinned, compared, recent}
    assert (find_baseline("branch=main", "Support"), find_run("branch=main")) == (good, blocked[1])
    assert (CaseText.objects.count(), Result.objects.count()) == (6, 6)
    assert "Runs removed: 0." in prune()


def test_each_targets_baseline_stays_and_so_does_one_behind_a_sample(db):
    gone, paid, free = (run_on("main", target=name) for name in ("paid", "paid", "free"))
    later = run_on("change", target="paid")
    whole, sample = run_on("release"), run_on("release")
    Dataset.objects.filter(pk=sample.dataset_id).update(reading={"sample": {"kept": 1}})
    let_days_pass()
    assert f"Remove run {gone.pk}\n" in prune("--dry-run")
    prune()
    assert set(Run.objects.all()) == {paid, free, later, whole, sample}
    assert find_baseline("branch=main", "Support", "paid") == paid
    assert find_baseline("branch=release", "Support") == whole


def test_a_sample_takes_the_place_of_no_whole_run_that_fell_short(db):
    main = {"labels": {"branch": "main"}}
    blocked = run_of("guarantee", baseline=run_of("1"), **main)
    sample = run_of("guarantee it", **main)
    Dataset.objects.filter(pk=sample.dataset_id).update(reading={"sample": {"kept": 1}})
    let_days_pass()
    prune()
    with pytest.raises(InputError, match=f"Review run {blocked.pk}"):
        find_baseline("branch=main", "Support")


def test_a_blocked_build_is_not_run_again_without_its_baseline(db):
    blocked = run_of("guarantee", baseline=run_of("1"), labels={"branch": "main"})
    let_days_pass()
    prune()
    with pytest.raises(InputError, match="baseline has been deleted"):
        run_again(fresh(blocked), None)


def test_a_run_stays_until_its_webhooks_have_heard(db):
    Webhook.objects.create(name="alerts", events=["run.ended"])
    run_of("guarantee")
    let_days_pass()
    assert "a webhook has yet to hear of it" in prune("--verbosity=2")
    Delivery.objects.update(due=None)
    assert "Runs removed: 1." in prune()


def test_each_targets_latest_run_stays_even_if_it_is_no_baseline(db):
    paused, *others = run_on("main", "free"), run_on("main", "paid"), run_on("change", "free")
    Run.objects.filter(pk=paused.pk).update(state=State.PAUSED)
    let_days_pass()
    prune()
    assert set(Run.objects.all()) == {paused, *others}


def test_a_label_that_every_run_has_to_itself_can_be_ignored(db):
    runs = [run_of(f"{n}", labels={"build": n, "commit": n, "branch": "main"}) for n in "012"]
    let_days_pass()
    assert "2 of them are kept only for their label “build”" in prune()
    prune("--ignore-label=build")
    assert list(Run.objects.all()) == runs[-1:]


def test_only_what_the_old_runs_alone_used_goes(db, judge):
    make_run(RUBRIC, cases(6), judge)
    make_dataset(cases(1))
    let_days_pass()
    kept = make_run(RUBRIC, cases(3), judge)
    before = report_of(kept)
    prune()
    assert (report_of(kept), versions()) == (before, ["cases@2", "cases@3"])
    assert (StoredVerdict.objects.count(), CaseText.objects.count()) == (3 + 1, 3)  # And a canary.


def test_a_run_at_work_keeps_the_verdicts_that_it_has_yet_to_use(db, judge):
    make_run(RUBRIC, cases(4), judge)
    working = launch_run(RUBRIC, cases(2), judge)
    let_days_pass()
    chunks.claim(working.pk, False, "worker")
    out = io.StringIO()
    call_command("prune", "--older-than=30", stdout=out)
    assert "Runs removed: 1." in out.getvalue() and "A run is at work" in out.getvalue()
    assert StoredVerdict.objects.count() == 4 + 1
    chunks.release(Chunk.objects.all())
    assert drained(working).state == "finished"
    finish_deletions()
    assert StoredVerdict.objects.count() == 2 + 1


def answered_run():
    dataset = make_dataset([{"id": name, "input": name} for name in "ab"], "questions")
    with callable_target(lambda case: f"I guarantee {case['input']}") as target:
        run = launch(store(load_rubric(CHECKS)), dataset, Settings(target=target), in_command=True)
        drain(run.pk)
    return fresh(run)


def test_a_draft_test_still_finds_the_reviews(user_as):
    reviewer = user_as("reviewer")
    deleted, reviewed, answered = run_of("guarantee 1"), run_of("guarantee 2"), answered_run()
    for run in (deleted, reviewed, answered):
        decide(run, 0, "promises", Choice(Action.CONFIRM), reviewer)
    drained(launch(deleted.snapshot, deleted.dataset, Settings()))
    delete_run(deleted)
    run_of("guarantee 3")
    run_of("The latest.")
    rubric = reviewed.snapshot.rubric
    before = [(case.output, case.labels) for case in labelled_cases(rubric, ["promises"], None)]
    let_days_pass()
    prune()
    after = [(case.output, case.labels) for case in labelled_cases(rubric, ["promises"], None)]
    assert (len(after), after) == (3, before)
    assert (Run.with_hidden.count(), Decision.objects.count()) == (0, 3)
    assert versions() == [
        *("cases@1", "cases@2", "cases@4"),
        *("questions (reviewed answers)@1", "questions@1"),
    ]
    assert not CaseText.objects.filter(fields__contains="I guarantee b").exists()


def test_a_version_with_labels_stays(user_as):
    make_run(CHECKS, [{"input": "Hi", "output": "Hello", "labels": {"promises": "PASS"}}])
    labelled = run_of("Labelled.").dataset.cases.get()
    CaseLabel.objects.create(text=labelled.text_id, is_good=True, author=user_as("reviewer"))
    run_of("Plain.")
    run_of("The latest.")
    let_days_pass()
    prune()
    assert (Run.objects.count(), versions()) == (0, ["cases@1", "cases@2", "cases@4"])


@pytest.mark.parametrize("deed", ["pin", "review"])
def test_a_run_that_someone_takes_up_meanwhile_stays(deed, monkeypatch, user_as):
    run, reviewer = run_of("guarantee"), user_as("reviewer")
    make_dataset(cases(1))
    let_days_pass()
    is_spare = pruning._Pruning._is_spare

    def interrupted(*arguments):
        found = is_spare(*arguments)
        pin(run) if deed == "pin" else decide(run, 0, "promises", Choice(Action.CONFIRM), reviewer)
        return found

    monkeypatch.setattr(pruning._Pruning, "_is_spare", interrupted)
    assert "Runs removed: 0. Dataset versions removed: 0." in prune()
    assert fresh(run).results.count() == 1


@pytest.mark.parametrize(("options", "variable"), [(["--project=other"], "default"), ([], "other")])
def test_each_project_keeps_its_own_baseline(db, monkeypatch, options, variable):
    Project.objects.create(name="other")
    for name in ("default", "other"):
        with in_project(name):
            for output in "12":
                run_of(output, labels={"branch": "main"})
            let_days_pass()
    monkeypatch.setenv("RUBRIC_ORACLE_PROJECT", variable)
    assert "Runs removed: 1." in prune(*options)
    assert Run.objects.count() == 2
    monkeypatch.setenv("RUBRIC_ORACLE_PROJECT", "")
    prune()
    for name in ("default", "other"):
        with in_project(name):
            assert Run.objects.count() == 1


@pytest.mark.parametrize("option", ["--older-than=-1", "--project=none", "--ignore-label=a=b"])
def test_bad_input_removes_nothing(db, option):
    run_of("1")
    let_days_pass()
    with pytest.raises(CommandError):
        prune(option)
    assert Run.objects.count() == 1


def test_the_disk_is_given_back(new_cli, request):
    cli = new_cli(migrated=not servers.WANTED)
    if servers.WANTED:  # Another test's open transaction on the same server would keep the rows.
        own_server = request.getfixturevalue("postgres")
        cli.env["RUBRIC_ORACLE_DATABASE_URL"] = servers.new_database(own_server.url)
    cli.python(f"""
        import random
        from runs_app.datasets.importing import create_dataset
        from runs_app.execution.worker import drain
        from runs_app.lifecycle.launch import Settings, launch
        from rubrics_app.engine.case import Case
        from rubrics_app.engine.rubric.files import load_rubric
        from rubrics_app.versions import store
        random.seed(0)
        for size in (1000, 1):
            cases = [Case(str(n), dict(output=random.randbytes(3000).hex())) for n in range(size)]
            dataset = create_dataset(cases, name="cases")
            drain(launch(store(load_rubric({CHECKS!r})), dataset, Settings(), in_command=True).pk)
    """)
    done = cli("manage", "prune", "--older-than", 0)
    assert (done.returncode, done.stderr) == (0, "")
    before, after = (float(size) for size in re.findall(r"([\d.]+) MB", done.stdout))
    assert before - after > 6
