import pytest

from runs_app.execution.canaries import has_missed
from runs_app.execution.worker import drain
from runs_app.lifecycle.unstored import outside_history
from runs_app.models import StoredVerdict
from tests.fake_judge import passes
from tests.support.runs import launch_run

from ..execution.test_recovery import RUBRIC, cases


@pytest.mark.django_db(transaction=True)
def test_from_a_miss_on_a_kill_would_leave_no_verdict_in_the_cache(judge):
    judge.catches_canary, judge.respond = False, lambda request: passes()
    left = []

    def look(run):
        if has_missed(run):
            left.append(StoredVerdict.objects.filter(reusable=True).count())

    with outside_history():
        drain(launch_run(RUBRIC, cases(300), judge).pk, on_progress=look)
    assert set(left) == {0}
    assert StoredVerdict.objects.count() > 300
