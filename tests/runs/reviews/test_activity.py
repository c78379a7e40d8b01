from django.utils import timezone

from rubrics_app.judges.changes import save_judge
from rubrics_app.judges.models import JudgeChange
from rubrics_app.models import Version
from runs_app.lifecycle.delete import delete_run
from runs_app.models import Decision
from tests.support.runs import make_run

from .rubrics import bad, rubric


def make_history(judge, review):
    run = make_run(rubric(), [bad()], judge)
    stored = save_judge(None, {"name": "house", "base_url": judge.url, "model": "m"}, None)
    review(run, "bad", "overturn", note="a fair answer")
    save_judge(stored.pk, {"model": "n"}, None)
    review(run, "bad", "undo")
    stored.delete_as(None)
    return run


def kinds(response):
    return [event.moment.kind for event in response.context["events"]]


def test_it_lists_every_kind_newest_first_and_outlives_what_it_names(db, judge, review, client_as):
    viewer = client_as("viewer")
    assert "No activity yet" in viewer.get("/activity/").text
    delete_run(make_history(judge, review))
    page = viewer.get("/activity/")
    assert kinds(page) == ["judge", "decision", "judge", "decision", "judge", "publication"]
    for words in ("mina", "Overturned to PASS", "a fair answer", "Deleted run", "house", "Support"):
        assert words in page.text
    assert kinds(viewer.get("/activity/?kind=decision")) == ["decision"] * 2
    for query in ("kind=other", "before=1", "before=1-other-1"):
        assert viewer.get(f"/activity/?{query}").status_code == 404


def test_paging_misses_nothing_within_one_instant(db, judge, review, client_as, monkeypatch):
    make_history(judge, review)
    now = timezone.now()
    for model in (Decision, Version, JudgeChange):
        model.objects.update(created=now)
    monkeypatch.setattr("oracle_site.activity.SHOWN", 2)
    viewer, query, seen = client_as("viewer"), "?", []
    while query:
        context = viewer.get(f"/activity/{query}").context
        seen += [event.moment for event in context["events"]]
        query = context["next_url"]
    assert len(seen) == len(set(seen)) == 6
