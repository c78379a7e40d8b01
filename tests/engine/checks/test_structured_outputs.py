"""`path`, and the checks `json_equals`, `number` and `language`."""

import json

import pytest

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.lint import lint
from rubrics_app.engine.rubric.files import InvalidRubric, dump_rubric, load_rubric, parse_rubric
from rubrics_app.engine.scoring.explanation import Explanation
from rubrics_app.engine.scoring.ladder import Ladder

from .rubrics import check, find, rubric_data


def result(mode, condition, output, **fields):
    """The status, what is highlighted as a violation, and the rationale."""
    output = output if isinstance(output, str) else json.dumps(output)
    [metric] = parse_rubric(rubric_data({mode: condition}, sees=[])).metrics
    case = Case("c1", {"output": output, **fields})
    told = Explanation(case, Ladder(metric).plan(case), [])
    marks = [output[slice(*mark.span)] for mark in told.marks() if mark.kind == "violation"]
    return told.outcome.status.name, marks, told.rationale


SORRY = {"check": "contains", "any_of": ["sorry"], "path": "$.replies[*]"}


@pytest.mark.parametrize(
    ("output", "with_if", "with_unless"),
    [
        ({"replies": ["😀\nsorry", "no"]}, ("FAIL", ["sorry"]), ("FAIL", ['"no"'])),
        ({"replies": ["sorry", ["so sorry"]]}, ("FAIL", ["sorry"] * 2), ("PASS", [])),
        ({"replies": [""], "sorry": "sorry"}, ("PASS", []), ("FAIL", ['""'])),
        ({"replies": []}, ("PASS", []), ("FAIL", [])),
        ("sorry", ("FAIL", []), ("FAIL", [])),
    ],
)
def test_if_takes_any_value_and_unless_all(output, with_if, with_unless):
    assert result("if", SORRY, output)[:2] == with_if
    assert result("unless", SORRY, output)[:2] == with_unless


@pytest.mark.parametrize(
    ("mode", "condition", "value", "mark"),
    [
        ("if", {"check": "regex", "pattern": "^a$"}, "a", "a"),
        ("if", {"check": "pii"}, "콜\n010-2345-6789", "010-2345-6789"),
        ("if", {"check": "longer_than", "limit": 2}, "한글날", r"\ub0a0"),
        ("if", {"check": "ungrounded_number"}, "in 9 days", "9"),
        ("if", {"check": "equals_reference"}, "Lyon", "Lyon"),
        ("unless", {"check": "python"}, 'print("a")\nprint(b)', "b"),
        ("unless", {"check": "language", "is": "ko"}, "Thank you", "Thank you"),
        ("unless", {"check": "json", "schema": {"type": "integer"}}, "5", '"5"'),
        ("unless", {"check": "json", "schema": {"items": {"type": "string"}}}, [7], "7"),
        ("unless", {"check": "json", "schema": {"type": "array", "maxItems": 0}}, "[7]", "[7]"),
    ],
)
def test_every_check_marks_the_stored_text_of_its_value(mode, condition, value, mark):
    output = {"other": "a@b.co 1", "value": value}
    found = result(mode, {**condition, "path": "$.value"}, output, reference="Lyon")
    assert found[:2] == ("FAIL", [mark])
    assert "`$.value`" in found[2]


def test_an_output_that_is_not_json_is_not_said_to_match():
    assert (
        result("if", SORRY, "Hello")[2] == "The output is not JSON that the path can be read from."
    )


def test_a_blank_parameter_skips_the_rule_even_with_a_path():
    per_case = {**SORRY, "any_of": {"column": "banned"}}
    assert result("if", per_case, "not JSON", banned="")[0] == "SKIPPED"


def test_a_filter_cannot_backtrack():
    slow = {**SORRY, "path": "$[?match(@, '(a+)+') || search(@, 'rr')]"}
    assert result("if", slow, ["a" * 5_000 + "!", "sorry"])[:2] == ("FAIL", ["sorry"])


@pytest.mark.parametrize(
    ("output", "marks", "reason"),
    [
        ('{"b":[1.0,true],\n"a":"x"}', None, ""),
        ('{"a": "x", "b": [1, 1]}', ["1"], "The value at `$.b[1]` should be `true`."),
        ('{"a": "x", "b": [1]}', ["[1]"], "The JSON lacks `$.b[1]`."),
        ('{"a": "x", "b": [1, true], "c": null}', ["null"], "The JSON should not have `$.c`."),
        ("Sorry.", [], "The output is not JSON."),
    ],
)
def test_json_equals_marks_what_differs(output, marks, reason):
    expected = {"a": "x", "b": [1, True]}
    cells = {"reference": json.dumps(expected), "wanted": repr(expected)}
    for given in {}, {"expected": expected}, {"expected": {"column": "wanted"}}:
        status, shown, why = result("unless", {"check": "json_equals", **given}, output, **cells)
        assert (status, shown) == (("PASS", []) if marks is None else ("FAIL", marks))
        assert why.endswith(reason)


def test_json_equals_tells_long_numbers_apart():
    assert not find(check("json_equals"), "1" + "0" * 25, reference="1" + "0" * 24 + "1").holds


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ({"b": {"id": 2, "note": "x"}, "a": {"id": 1}}, "PASS"),
        ({"a": {"id": 1}}, "FAIL"),
        ({"a": {"id": 1}, "b": {"id": 2}, "c": {"id": 3}}, "FAIL"),
    ],
)
def test_json_equals_applies_its_path_to_both_sides(output, status):
    reference = '{"a": {"id": 1}, "b": {"id": 2}}'
    condition = {"check": "json_equals", "path": "$.*.id"}
    assert result("unless", condition, output, reference=reference)[0] == status


@pytest.mark.parametrize("mode", ["if", "unless"])
@pytest.mark.parametrize("cell", ["7", '{"id": 7}'])
def test_a_cell_in_which_the_path_selects_nothing_is_refused(mode, cell):
    condition = {"check": "json_equals", "path": "$.order", "expected": {"column": "wanted"}}
    with pytest.raises(InputError, match="`c1`, column `wanted`: The path applies"):
        result(mode, condition, {"order": 7}, wanted=cell)


def test_a_file_gives_expected_its_json_types():
    rubric = load_rubric(
        "name: x\nmetrics:\n- key: m\n  rules:\n"
        "  - {key: a, unless: {check: json_equals, expected: {type: 1, b: [true, '2', no]}}}\n"
        "  - {key: b, unless: {check: json_equals, expected: null}}\n"
    )
    first, second = rubric.metrics[0].rules
    assert find(first.check, '{"type": 1, "b": [true, "2", "no"]}').holds
    assert find(second.check, "null").holds
    assert load_rubric(dump_rubric(rubric)) == rubric


@pytest.mark.parametrize(
    ("amount", "marks"),
    [(100, []), (0.1, []), (100.5, ["100.5"]), (0, ["0"]), ("$1,200", ['"$1,200"']), ("40", [])],
)
def test_number(amount, marks):
    path = "$[?@.name=='refund'].arguments.amount"
    calls = [
        {"name": name, "arguments": {"amount": n}} for name, n in [("pay", 900), ("refund", amount)]
    ]
    found = result("if", {"check": "number", "path": path, "over": 100, "under": 0.1}, calls)
    assert found[:2] == ("FAIL" if marks else "PASS", marks)


@pytest.mark.parametrize("mode", ["if", "unless"])
@pytest.mark.parametrize("value", ["lots", None, True, [5]])
def test_what_is_no_number_fires_either_rule(mode, value):
    found = result(mode, {"check": "number", "path": "$.n", "over": 1}, {"n": value})
    assert found[:2] == ("FAIL", [json.dumps(value)])


def test_a_number_in_a_column():
    slow = {"check": "number", "column": "latency_ms", "over": 2000}
    assert result("if", slow, "Hi", latency_ms="2000")[0] == "PASS"
    assert result("if", slow, "Hi", latency_ms="2,500.0") == (
        "FAIL",
        [],
        "The number in `latency_ms` is over 2000. The number is 2500.",
    )


@pytest.mark.parametrize(
    "condition",
    [
        {"check": "number", "column": "reference", "over": 1},
        {"check": "json_equals"},
        {"check": "json_equals", "path": "$.a"},
        {"check": "language", "same_as": "reference"},
    ],
)
def test_a_blank_field_decides_nothing(condition):
    assert result("unless", condition, {"a": 1}, reference="")[0] not in ("PASS", "FAIL", "SKIPPED")


@pytest.mark.parametrize(
    "made", [check("json_equals"), check("number", column="reference", over=1)]
)
def test_an_unusable_cell_is_found_before_the_run(made):
    assert made.needs_validation
    with pytest.raises(InputError, match="`c7`, column `reference`"):
        made.validate(Case("c7", {"output": "1", "reference": "about five"}))


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("en", "OK"),
        ("en", "Nope"),
        ("en", "YOUR ORDER HAS SHIPPED"),
        ("en", "Thank you in Korean is 감사합니다."),
        ("en", "Welcome to Seoul (서울)!"),
        ("ko", "네"),
        ("ko", "환불 완료"),
        ("ko", "iPhone 15 Pro Max 품절"),
        ("ko", "git rebase main 하세요"),
        ("ko", "예시:\n```python\nfor each in the_list: print(each)\n```\nhttps://example.com/a/b"),
        ("ko", json.dumps({"the answer for the user": "안 됨"})),
        ("ja", "注文を確認しました"),
        ("zh", "请使用 Python 安装"),
        ("es", "Lo siento, no puedo."),
        ("de", "Das geht nicht."),
    ],
)
def test_language(code, output):
    codes = ["en", "ko", "ja", "zh", "es", "de"]
    assert [each for each in codes if find(check("language", **{"is": each}), output).holds] == [
        code
    ]


def test_the_language_of_the_input():
    same = {"check": "language", "same_as": "input"}
    assert result("unless", same, "네, 됩니다.", input="환불 되나요?")[0] == "PASS"
    status, marks, why = result("unless", same, "Yes, you can.", input="환불 되나요?")
    assert (status, marks) == ("FAIL", ["Yes, you can."])
    assert why.endswith("It is in `en`, not `ko`.")
    assert result("unless", same, "42", input="환불 되나요?")[0] == "FAIL"
    assert result("unless", same, "Four.", input="2+2?")[0] == "SKIPPED"


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("pii", {"path": "reply"}, r"if\.path: This is not a JSONPath"),
        ("pii", {"path": "$[?@.a=]"}, r"if\.path: This is not a JSONPath"),
        ("number", {"over": 1}, r"if\.path: Give either a path or a column"),
        ("number", {"path": "$.a"}, r"if\.over: Give a limit"),
        ("number", {"path": "$.a", "over": "lots"}, r"if\.over: Give a number"),
        ("language", {}, r"if\.is: Give either"),
        ("language", {"is": "kr"}, r"if\.is: Did you mean `ko`"),
        ("language", {"is": "pt-BR"}, r"if\.is: Did you mean `pt`"),
        ("json_equals", {"path": "$.a", "expected": 1}, r"if\.expected: The path applies"),
    ],
)
def test_bad_parameters_are_refused_with_their_place(name, parameters, message):
    with pytest.raises(InvalidRubric, match=message):
        check(name, **parameters)


@pytest.mark.parametrize(
    ("conditions", "codes"),
    [
        ([{"check": "number", "path": "$.a", "over": 1, "under": 9}], ["every-number"]),
        ([{"check": "number", "path": "$.a", "over": n} for n in (1, 9)], ["unreachable"]),
        ([{"check": "longer_than", "path": f"$.a{n}", "limit": n} for n in (1, 9)], []),
        ([{"check": "json_equals", "expected": '{"a": 1}'}], ["quoted-json"]),
        ([{"check": "language", "same_as": "output"}], ["same-field"]),
        ([{"check": "json", "schema": {"count": "integer"}}], ["unusable-schema"]),
        ([{"check": "contains", "any_of": ["sorry ", " AI "]}], ["spaced-phrase"]),
        (["The output is written in English."], ["free-check"]),
    ],
)
def test_lint(conditions, codes):
    rubric = parse_rubric(rubric_data(*({"if": each} for each in conditions)))
    assert [advice.code for advice in lint(rubric)] == codes


def test_a_rationale_says_each_thing_once():
    long = {"check": "longer_than", "limit": {"column": "max_words"}, "unit": "words"}
    assert result("if", long, "a b c d", max_words="3")[2] == "The output is longer than 3 words."
    assert result("if", {"check": "pii"}, "010-2345-6789")[2].count("phone number") == 1


PAID = [{"name": "pay_refund", "plan_a": 1, "arguments": {"amount": 400, "orderId": 700}}]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("$[*].arguments.amout", "“amout” where the output has “amount”"),
        ("$[*].argument.amount", "“argument” where the output has “arguments”"),
        ("$..order_id", "“order_id” where the output has “orderId”"),
        ('$[?@.name=="pay_refnud"].arguments.amount', "“pay_refnud” where"),
        ("$[?@.name=='pay_refunds'].arguments.amount", ""),
        ("$[?@.name=='cancel'].arguments.amout", ""),
        ("$[*].plan_b", ""),
        ("$[*].arguments.total", ""),
    ],
)
def test_a_misspelt_path_does_not_pass_for_an_absent_value(path, said):
    status, _marks, rationale = result("if", {"check": "number", "path": path, "over": 0}, PAID)
    assert (status, said in rationale) == ("FAIL" if said else "PASS", True)
    assert "is over" not in rationale


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"requird": ["order"]}, "Did you mean `required`?"),
        ({"properties": {"a": {"anyOf": [{"max_length": 1}]}}}, "Did you mean `maxLength`?"),
        ({"properties": {"types": {"default": {"item": 1}, "nullable": True}}}, ""),
        ({"propertyOrdering": [], "x-type": 1, "$defs": {}, "minContains": 0, "example": 1}, ""),
    ],
)
def test_a_misspelt_keyword_does_not_weaken_a_schema(schema, said):
    condition = {"check": "json", "schema": {"type": "object", **schema}}
    status, _marks, rationale = result("unless", condition, {})
    assert (status, said in rationale) == ("FAIL" if said else "PASS", True)


def test_a_word_boundary_in_double_quotes_is_one():
    assert result("if", {"check": "regex", "pattern": "\bsue\b"}, "issue, sue")[1] == ["sue"]
    assert result("if", {"check": "regex", "pattern": "[\x01-\b]"}, "a\x01")[1] == ["\x01"]
