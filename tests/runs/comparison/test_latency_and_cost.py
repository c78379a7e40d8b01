"""The application's own figures stand beside the pass rates in each comparison."""

import pytest

from tests.runs.cases import lettered, rubric, streamed
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db


def timed_run(judge, milliseconds):
    cases = [case | {"latency_ms": milliseconds, "cost": 0.25} for case in lettered(a="P", b="F")]
    return make_run(rubric(), cases, judge)


def test_latency_and_cost_are_compared(judge, client_as, api_as):
    fast, slow = timed_run(judge, 200), timed_run(judge, 1500)
    untimed = make_run(rubric(), lettered(a="P", b="F"), judge)
    page = client_as("viewer").get(f"/runs/compare/?a={fast.pk}&b={slow.pk}").text
    assert "Median latency <b>200 ms → 1.5 s</b>" in page

    runs = f"run={fast.pk}&run={slow.pk}&run={untimed.pk}"
    matrix = client_as("viewer").get(f"/runs/variants/?{runs}").context["application"]
    assert matrix[0] == ["Median latency", "200 ms", "1.5 s", "–"]
    markdown = streamed(api_as("viewer").get(f"/api/v1/runs/compare/?{runs}&format=markdown"))
    assert "| Cost | 0.50 | 0.50 | – |" in markdown


@pytest.mark.parametrize(
    ("milliseconds", "labels"),
    [
        (0.3, ["0 ms", "1 ms", "2 ms"]),
        (3, ["0 ms", "2 ms", "4 ms"]),
        (65, ["0 ms", "40 ms", "80 ms"]),
    ],
)
def test_a_trend_of_latency_starts_at_zero(judge, client_as, milliseconds, labels):
    run = timed_run(judge, milliseconds)
    page = client_as("viewer").get(f"/runs/trend/{run.snapshot.rubric_id}/")
    assert [label for _y, label in page.context["figure_charts"][0].ticks] == labels
