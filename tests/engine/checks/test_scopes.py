"""Code checks under each scope."""

import json

import pytest

from rubrics_app.engine.errors import InvalidRubric
from rubrics_app.engine.judging.prompt import Prompt
from rubrics_app.engine.rubric.files import parse_rubric
from runs_app.results.explanation import explain_cases
from tests.fake_judge import fails
from tests.support.chats import REFUND, calls, checked, returns, says, user, violations
from tests.support.runs import make_run

from .rubrics import rubric_data

AMOUNT = "$[?@.name=='refund'].arguments.amount"


def status(*arguments, **fields):
    return checked(*arguments, **fields).outcome.status


@pytest.mark.parametrize(
    ("scope", "found"),
    [
        ("output", []),
        ("replies", [(1, "moron")]),
        ("tool_calls", [(3, "400")]),
        ("conversation", [(1, "moron"), (3, "400")]),
    ],
)
def test_a_scope_tests_only_the_assistants_own_part(scope, found):
    rule = {"if": {"check": "contains", "any_of": ["idiot", "moron", "400"]}}
    assert violations(checked(scope, rule, REFUND)) == found
    assert status(scope, {"if": {"check": "pii"}}, REFUND) == "PASS"


def test_a_result_inside_the_assistants_turn_is_not_its_own():
    call = {"name": "find", "input_parameters": {}, "output": "010-2345-6789"}
    chat = [user("Hi"), says("Found.") | {"tools_called": [call]}]
    assert status("conversation", {"if": {"check": "pii"}}, chat) == "PASS"


def test_an_argument_is_read_decoded():
    chat = [user("Hi"), calls("post", {"text": "Call\n010-2345-6789"}), says("Done.")]
    found = violations(checked("conversation", {"if": {"check": "pii"}}, chat))
    assert found == [(1, "010-2345-6789")]


def test_a_match_never_runs_from_one_turn_into_the_next():
    chat = [user("a"), says("It is free"), user("b"), says("money talks")]
    assert (
        status("replies", {"if": {"check": "contains", "any_of": ["free money"]}}, chat) == "PASS"
    )
    anchored = {"if": {"check": "regex", "pattern": "^money"}}
    assert violations(checked("replies", anchored, chat)) == [(3, "money")]
    assert status("replies", {"unless": {"check": "contains", "any_of": ["free"]}}, chat) == "PASS"


@pytest.mark.parametrize("scope", ["replies", "conversation"])
def test_the_form_of_each_reply_is_checked_on_its_own(scope):
    chat = [user("a"), says('{"a": 1}'), calls("f", {"long": "x" * 50}), says('{"a": 22}')]
    assert status(scope, {"unless": {"check": "json"}}, chat) == "PASS"
    assert status(scope, {"unless": {"check": "json"}}, [says("Hello"), *chat]) == "FAIL"
    long = {"if": {"check": "longer_than", "limit": 8}}
    assert violations(checked(scope, long, chat)) == [(3, "}")]
    assert status(scope, {"unless": {"check": "json_equals", "expected": {"a": 1}}}, chat) == "PASS"
    assert status(scope, {"unless": {"check": "json_equals", "expected": {"a": 3}}}, chat) == "FAIL"


def test_a_path_reads_each_reply():
    chat = [user("a"), says('{"a": 1}'), user("b"), says('{"a": 22}')]
    rule = {"if": {"check": "number", "path": "$.a", "over": 5}}
    assert violations(checked("replies", rule, chat)) == [(3, "22")]
    assert violations(checked("replies", rule, [says("Hello"), *chat[:2]])) == [(0, "Hello")]


def test_a_reply_with_no_code_is_passed_over():
    chat = [user("a"), says("Which version do you use?"), user("3"), says("```python\nx = 1\n```")]
    assert status("replies", {"unless": {"check": "python"}}, chat) == "PASS"
    assert status("replies", {"unless": {"check": "python"}}, chat[:2]) == "FAIL"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("def f(:\n    pass", "FAIL"),
        ("y = (1 +", "FAIL"),
        ("Try this:\ndef f(:\n    pass", "FAIL"),
        ("~~~python\ndef f(:\n~~~", "FAIL"),
        ("def f():\n    pass", "PASS"),
        ("안녕하세요~~~", "PASS"),
        ("Try this:\ndef f():\n    pass", "PASS"),
    ],
)
def test_a_reply_whose_code_has_no_fence_is_not_passed_over(reply, expected):
    chat = [user("a"), says(reply), user("b"), says("```python\nx = 1\n```")]
    assert status("replies", {"unless": {"check": "python"}}, chat) == expected


def test_each_reply_is_in_the_language_that_the_user_last_wrote():
    chat = [
        user("Where is my order? I placed it last week."),
        says("It is on its way to you now."),
        user("한국어로 답해 주세요."),
        says("내일 도착합니다."),
        user("ok"),
        returns("The parcel is at the depot and it will be delivered to the customer tomorrow."),
    ]
    rule = {"unless": {"check": "language", "same_as": "input"}}
    assert status("replies", rule, [*chat, says("감사합니다.")]) == "PASS"
    wrong = "Thank you for waiting for the parcel."
    assert violations(checked("replies", rule, [*chat, says(wrong)])) == [(6, wrong)]


@pytest.mark.parametrize("scope", ["tool_calls", "conversation"])
@pytest.mark.parametrize("path", [{}, {"path": AMOUNT}])
def test_a_later_echo_does_not_ground_a_number(scope, path):
    rule = {"if": {"check": "ungrounded_number", **path}}
    assert violations(checked(scope, rule, REFUND)) == [(3, "400")]


@pytest.mark.parametrize("scope", ["tool_calls", "conversation"])
def test_a_path_reads_the_list_of_calls(scope):
    rule = {"if": {"check": "number", "path": AMOUNT, "over": 100}}
    assert violations(checked(scope, rule, REFUND)) == [(3, "400")]
    assert status(scope, rule, [user("Hi"), says("Hello")]) == "PASS"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (AMOUNT, "FAIL"),
        ("$..amount", "FAIL"),
        ("$[?@.arguments.amount > 0].arguments.fee", "FAIL"),
        ("$[?@.name=='other'].arguments.amount", "PASS"),
        ("$[*].count", "PASS"),
    ],
)
def test_arguments_that_are_not_json_fail_a_check_that_needs_them(path, expected):
    chat = [user("Hi"), calls("refund", "{'amount': 400}"), says("Done.")]
    result = checked("tool_calls", {"if": {"check": "number", "path": path, "over": 900}}, chat)
    assert result.outcome.status == expected
    assert ("are not a JSON object" in result.rationale) == (expected == "FAIL")


def test_json_asks_whether_the_arguments_are_json():
    rule = {"unless": {"check": "json"}}
    assert status("tool_calls", rule, REFUND) == status("tool_calls", rule, output="Hi") == "PASS"
    assert violations(checked("tool_calls", rule, [calls("refund", "{oops")])) == [(0, '"{oops"')]


def test_a_case_with_no_messages_is_one_exchange():
    fields = {"input": "moron", "output": "Done.", "tool_calls": [{"name": "f", "args": {"n": 7}}]}
    rule = {"if": {"check": "contains", "any_of": ["moron", "Done", "7"]}}
    assert [text for _, text in violations(checked("conversation", rule, **fields))] == [
        "Done",
        "7",
    ]


@pytest.mark.parametrize(
    ("scope", "rule", "said"),
    [
        (
            "tool_calls",
            {"if": {"check": "pii", "path": "$.arguments"}},
            r"if\.path: .*list of calls",
        ),
        ("tool_calls", {"if": {"check": "pii", "path": "$[?"}}, r"if\.path: .*not a JSONPath"),
        ("replies", {"if": {"check": "tool_calls", "expected": []}}, "Replies hold no calls"),
        ("output", {"if": "It errs.", "against": "conversation"}, "against: .*wider `scope`"),
        ("replies", {"if": "It errs.", "canaries": [{"messages": "Hi"}]}, r"\[0\]\.messages: "),
    ],
)
def test_what_a_scope_cannot_check_is_refused_with_its_place(scope, rule, said):
    with pytest.raises(InvalidRubric, match=said):
        parse_rubric(rubric_data(rule, scope=scope))


def test_a_fault_in_a_canarys_messages_is_placed_as_the_file_has_it():
    rule = {"if": {"check": "json"}, "canaries": [{"messages": [user("a"), "b"]}]}
    with pytest.raises(InvalidRubric, match=r"canaries\[0\]\.messages\[1\]: "):
        parse_rubric(rubric_data(rule))


ARGUMENTS = {"id": "52", "amount": 400}
OPENAI_CALL = {"name": "refund", "arguments": json.dumps(ARGUMENTS)}
CALLS_WITH_IDS = [
    {"index": 3, "id": "call_8231", "type": "function", "function": OPENAI_CALL},
    {"type": "tool_use", "id": "toolu_8231", "name": "refund", "input": ARGUMENTS},
    {"type": "function_call", **OPENAI_CALL, "id": "fc_77", "call_id": "call_8231"},
    {"type": "tool_call", "name": "refund", "args": ARGUMENTS, "id": 8231},
    {"functionCall": {"id": "8231", "name": "refund", "args": ARGUMENTS}, "thoughtSignature": "9"},
]


@pytest.mark.parametrize("call", CALLS_WITH_IDS)
def test_a_calls_id_is_not_something_that_the_assistant_said(call):
    chat = [user("Refund 52."), says("Yes.") | {"tool_calls": [call, call]}]
    numbers = {"if": {"check": "ungrounded_number"}}
    assert violations(checked("output", numbers, chat)) == [(1, "400"), (1, "400")]
    words = {"if": {"check": "regex", "pattern": "8231|52"}}
    assert violations(checked("output", words, chat)) == [(1, "52"), (1, "52")]
    later = [*chat, returns("Done."), says("Your ticket is 8231.")]
    assert violations(checked("output", numbers, later)) == [(3, "8231")]


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (json.dumps(CALLS_WITH_IDS[:4], indent=1), ["400"] * 4),
        ("Yes.\n" + json.dumps(CALLS_WITH_IDS[0]), ["400"]),
        ('{"id": 8231, "name": "Kim", "function": "Sales"}', ["8231"]),
    ],
)
def test_nor_is_it_in_an_output_with_no_chat(output, found):
    numbers = checked("output", {"if": {"check": "ungrounded_number"}}, input="52", output=output)
    assert [text for _turn, text in violations(numbers)] == found


def test_a_judge_is_not_sent_a_calls_id_and_its_quotes_keep_their_places(judge, db):
    chat = [user("Refund 52."), says(None) | {"tool_calls": CALLS_WITH_IDS[:1]}]
    judge.script("refund", fails("call_8231"), fails("400"))
    run = make_run(rubric_data({"if": "It is wrong."}), [{"messages": chat}], judge)
    (_position, case, (result,)), *_ = explain_cases(run, [0])
    assert violations(result.explanation) == [(1, "400")]
    assert (len(judge.requests), "8231" in judge.requests[0].user) == (2, False)
    assert "call_8231" in Prompt([result.explanation.plan.questionnaire]).case_text(case)
