"""The pass rate corrected for the judge's errors."""

import pytest

from benchmarks.gates import SAMPLES, simulate_coverage
from rubrics_app.engine.scoring.correction import Stratum, corrected_rate
from runs_app.reports.terminal import summary
from runs_app.reviews.queue import Queue, Tier
from tests.fake_judge import FakeJudge, passes
from tests.runs.cases import OUTPUTS, run_of
from tests.runs.reviews.reviewer import Reviewer
from tests.support.runs import fresh, report_of


def corrected(run):
    return report_of(run)["metrics"]["tone"].get("corrected_pass_rate")


def test_a_random_sample_corrects_the_rate_wherever_it_is_shown(db, judge, api_as, client_as):
    run, review = run_of(judge, "F" * 20 + "P" * 80), Reviewer(api_as("reviewer"))
    for number in range(10):
        action = ("overturn", {"status": "PASS"}) if number == 0 else ("confirm", {})
        review(run, f"c{number}", action[0], "tone", **action[1])
    for number in range(10):
        assert corrected(run) is None
        (item,) = Queue(fresh(run)).items(tiers=[Tier.SAMPLE])
        action = ("overturn", {"status": "FAIL"}) if number < 2 else ("confirm", {})
        review(run, f"c{item.position}", action[0], "tone", item=item.key, **action[1])

    # Of 80 passes a fifth are wrong, and of 20 failures a tenth.
    figure = corrected(run)
    assert (figure["value"], figure["sampled"]) == (pytest.approx(0.66), 20)
    assert figure["interval"][0] < 0.66 < figure["interval"][1]
    assert "pass rate 79%, corrected for the judge's errors 66%" in summary(fresh(run))
    api, viewer = api_as("viewer"), client_as("viewer")
    assert (
        api.get(f"/api/v1/runs/{run.pk}/trust/").json()["cards"][0]["corrected_pass_rate"] == figure
    )
    for page in run.get_absolute_url(), f"/runs/{run.pk}/trust/":
        text = viewer.get(page).text
        assert "66%" in text
        assert f"{figure['reviews_to_halve']} more reviews" in text


def test_the_list_of_runs_reads_every_runs_sample_at_once(
    db, judge, api_as, django_assert_max_num_queries
):
    api = api_as("reviewer")
    runs = [run_of(judge, "P" * size) for size in (12, 12, 12, 12, 13)]
    for _number in range(10):
        (item,) = Queue(fresh(runs[0])).items(tiers=[Tier.SAMPLE])
        Reviewer(api)(runs[0], f"c{item.position}", "confirm", "tone", item=item.key)

    with django_assert_max_num_queries(7):
        listed = api.get("/api/v1/runs/").json()["results"][::-1]
    figures = [each["metrics"]["tone"].get("corrected_pass_rate") for each in listed]
    assert figures == [corrected(run) for run in runs]
    # The last has other cases, so the sample was not drawn from it.
    assert [figure and figure["sampled"] for figure in figures] == [10, 10, 10, 10, None]


def test_a_sample_of_passes_does_not_stand_for_the_overruled(db, judge, api_as):
    with FakeJudge() as lenient:
        lenient.script(OUTPUTS["F"], passes())
        run = run_of(judge, "F" * 10 + "P" * 10, second_opinion=lenient.endpoint(name="second"))
    review = Reviewer(api_as("reviewer"))
    for item in Queue(run).items(limit=10, tiers=[Tier.SAMPLE]):
        review(run, f"c{item.position}", "confirm", "tone", item=item.key)
    figure = corrected(run)
    assert (figure["value"], figure["interval"]) == (1, [0.5, 1])
    assert figure["to_review"] == {"passes": 0, "failures": 0, "in_doubt": 5}


@pytest.mark.parametrize("undecided", [0, 40])
def test_the_reviews_that_it_asks_for_halve_the_interval(undecided):
    passed, failed = Stratum.of(900, 30, 3), Stratum.of(100, 10, 2)
    now = corrected_rate(1040 + undecided, 929, passed, failed, may_rise=undecided)
    more = now.to_halve
    strata = passed.after(more.passes), failed.after(more.failures)
    later = corrected_rate(1040 + undecided, 929, *strata, may_rise=undecided - more.in_doubt)
    assert 0.47 < (later.high - later.low) / (now.high - now.low) < 0.52


def test_with_every_case_reviewed_nothing_is_left_to_estimate():
    rate = corrected_rate(50, 41, Stratum.of(0, 40, 1), Stratum.of(0, 10, 2))
    assert (rate.value, rate.interval, rate.reviews_to_halve) == (0.82, [0.82, 0.82], 0)


def test_the_interval_covers_the_true_rate():
    assert simulate_coverage(SAMPLES[0], trials=300)[0] >= 0.93
