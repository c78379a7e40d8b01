"""The starters, the manual's examples and the JSON Schema for editors."""

import json
import re

import jsonschema_rs
import pytest

from rubrics_app.engine.checks import CHECKS
from rubrics_app.engine.functions import functions_from
from rubrics_app.engine.lint import lint
from rubrics_app.engine.rubric.files import dump_rubric, load_rubric
from rubrics_app.engine.scoring.canaries import sample_case
from rubrics_app.starters import starters
from tests import ROOT

from . import shipped_schema

PAGES = ("rubrics.md", "checks.md", "conversations.md", "gates.md")
MANUAL = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in PAGES)
with functions_from(ROOT):
    EXAMPLES = [load_rubric(text) for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)]
STARTERS = {f"{each.slug}-{each.language}": each.rubric for each in starters()}
SHIPPED = STARTERS | {f"manual-{index}": rubric for index, rubric in enumerate(EXAMPLES)}


@pytest.mark.parametrize("name", SHIPPED)
def test_is_clean_and_round_trips(name):
    rubric = SHIPPED[name]
    assert lint(rubric) == []
    with functions_from(ROOT):
        assert load_rubric(dump_rubric(rubric)) == rubric
    jsonschema_rs.validate(json.loads(shipped_schema.PATH.read_text()), rubric.as_data())


@pytest.mark.parametrize("name", STARTERS)
def test_each_judged_rule_has_a_canary_that_only_a_judge_can_catch(name):
    for metric in STARTERS[name].metrics:
        checks = [rule for rule in metric.rules if rule.check and not rule.tags]
        for rule in filter(lambda rule: rule.text, metric.rules):
            [canary] = rule.canaries
            case = sample_case(rule, canary)
            assert set(metric.sees) <= case.fields.keys()
            assert len(case.output) > 1.4 * (rule.quoted_over or 0)
            assert all(each.check.find(case, []).holds == each.is_unless for each in checks)


def test_both_languages_have_the_same_ladders():
    def outline(language):
        return [
            (starter.slug, metric.key, metric.sees, metric.gate, rule.key, rule.then, rule.against)
            for starter in starters()
            if starter.language == language
            for metric in starter.rubric.metrics
            for rule in metric.rules
        ]

    assert outline("en") == outline("ko")
    assert len(STARTERS) == 22


def test_the_release_gate_blocks_on_accuracy_and_low_relevance_only():
    metrics = STARTERS["rag-release-gate-en"].by_key
    assert {key: metric.gate_in_force.block.limits for key, metric in metrics.items()} == {
        "accuracy": {"pass_rate_below": 1},
        "relevance": {"pass_rate_below": 1},
        "coherence": {},
    }
    assert metrics["relevance"].pass_at == 3


def test_the_manual_shows_every_check():
    rules = [rule for rubric in EXAMPLES for metric in rubric.metrics for rule in metric.rules]
    assert {rule.check.check for rule in rules if rule.check} == set(CHECKS)


def test_the_schema_for_editors_is_current():
    shipped = shipped_schema.PATH.read_text()
    assert shipped == shipped_schema.current(), shipped_schema.__doc__
    assert not jsonschema_rs.is_valid(json.loads(shipped), {**EXAMPLES[0].as_data(), "nmae": "x"})


def test_a_starter_names_the_columns_that_it_needs():
    columns = {each.slug: each.columns for each in starters()}
    assert columns["instruction-following"] == ["input", "output"]
    assert columns["rag-release-gate"] == ["input", "context", "output"]
