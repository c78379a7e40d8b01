"""A chat gives the same turns and the same case, whichever provider or tool saved it."""

import json
from dataclasses import replace

import pytest

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scopes import scoped
from runs_app.datasets.cases import all_cases, find_page
from runs_app.datasets.export import download
from runs_app.datasets.importing import create_dataset
from runs_app.datasets.reading.chat import conversation
from runs_app.datasets.reading.parsing import user_turns

from .files import cases_of, fields_of, imported, jsonl, table

pytestmark = pytest.mark.django_db


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def parts(role, *given):
    return {"role": role, "parts": list(given)}


HI, HELLO = said("user", "Hi"), said("assistant", "Hello")
PLAIN = {"input": "Hi", "output": "Hello"}
ARGUMENTS = {"order": 7}
FUNCTION = {"name": "refund", "arguments": json.dumps(ARGUMENTS)}
CALL = {"id": "c", "type": "function", "function": FUNCTION}
USE = {"type": "tool_use", "id": "c", "name": "refund", "input": ARGUMENTS}
WAIT = {"type": "text", "text": "Wait"}

# The assistant thinks, says “Wait” and calls a tool, which answers “paid”.
WITH_A_CALL = {
    "openai": [
        said("assistant", "Wait", tool_calls=[CALL], reasoning_content="secret"),
        said("tool", "paid", tool_call_id="c"),
    ],
    "openai-functions": [
        said("assistant", "<think>secret</think>\nWait", function_call=FUNCTION),
        said("function", "paid", name="refund"),
    ],
    "anthropic": [
        said("assistant", [{"type": "thinking", "thinking": "secret"}, WAIT, USE]),
        said("user", [{"type": "tool_result", "tool_use_id": "c", "content": "paid"}]),
    ],
    "gemini": [
        parts(
            "model",
            {"text": "secret", "thought": True},
            {"text": "Wait", "function_call": None},
            {"text": None, "function_call": {"name": "refund", "args": ARGUMENTS}},
        ),
        parts("user", {"functionResponse": {"name": "refund", "response": "paid"}}),
    ],
    "responses": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "secret"}]},
        said("assistant", [{"type": "output_text", "text": "Wait"}], type="message"),
        {"type": "function_call", "call_id": "c", **FUNCTION},
        {"type": "function_call_output", "call_id": "c", "output": "paid"},
    ],
    "deepeval": [
        said(
            "assistant",
            "Wait",
            toolsCalled=[{"name": "refund", "inputParameters": ARGUMENTS, "output": "paid"}],
        )
    ],
    "opentelemetry": [
        parts(
            "assistant",
            {"type": "reasoning", "content": "secret"},
            {"type": "text", "content": "Wait"},
            {"type": "tool_call", "id": "c", "name": "refund", "arguments": ARGUMENTS},
        ),
        parts("tool", {"type": "tool_call_response", "id": "c", "response": "paid"}),
    ],
    "openinference": [
        {
            "message.role": "assistant",
            "message.content": "Wait",
            "message.tool_calls": [{f"tool_call.function.{k}": v for k, v in FUNCTION.items()}],
        },
        {"message.role": "tool", "message.content": "paid"},
    ],
    "langchain": [
        {
            "type": "ai",
            "data": {"content": [WAIT, USE], "tool_calls": [USE | {"type": "tool_call"}]},
        },
        {"lc": 1, "id": ["langchain", "ToolMessage"], "kwargs": {"content": "paid"}},
    ],
    "sharegpt": [
        {"from": "gpt", "value": "Wait"},
        {"from": "function_call", "value": json.dumps(FUNCTION)},
        {"from": "observation", "value": "paid"},
    ],
}


@pytest.mark.parametrize("shape", WITH_A_CALL)
def test_every_shape_gives_the_same_turns(shape):
    turns = conversation([HI, *WITH_A_CALL[shape], HELLO]).turns
    assert [(turn.role, turn.text) for turn in turns if turn.text] == [
        ("user", "Hi"),
        ("assistant", "Wait"),
        ("assistant", "Hello"),
    ]
    calls = [(turn.role, *call[1:3]) for turn in turns for call in turn.tool_calls]
    assert calls == [("assistant", "refund", ARGUMENTS)]
    assert [result.content for turn in turns for result in turn.tool_results] == ["paid"]


@pytest.mark.parametrize("shape", WITH_A_CALL)
def test_a_call_is_kept_and_reasoning_is_not(shape):
    chats = [HI, *WITH_A_CALL[shape]], [HI, *WITH_A_CALL[shape], HELLO]
    waiting, done = cases_of(jsonl(*({"messages": chat} for chat in chats)), "a.jsonl")
    assert "refund" in waiting.output
    assert "paid" not in waiting.output + waiting.text("input")
    assert (done.output, done.text("input").count("refund") > 0) == ("Hello", True)
    assert "secret" not in str([waiting.fields, done.fields])


def test_calls_and_results_that_were_read_before_keep_their_text():
    result = {"type": "tool_result", "tool_use_id": "c", "content": "paid"}
    chat = [HI, said("assistant", [WAIT, USE]), said("user", [result])]
    chat.append(said("assistant", None, tool_calls=[CALL]))
    asked = f"user: Hi\n\nassistant: Wait\n{json.dumps(USE)}\n\nuser: {json.dumps(result)}"
    assert fields_of(jsonl({"messages": chat})) == [{"input": asked, "output": json.dumps(CALL)}]


def test_the_last_reply_is_judged_and_an_unanswered_chat_is_blank():
    chats = [
        [HI, said("agent", "Hello")],
        [HI, HELLO, said("user", "Thanks")],
        [HI, HELLO, said("human_agent", "A person here")],
        [HI],
    ]
    content = jsonl(*({"messages": chat} for chat in chats))
    assert fields_of(content) == [PLAIN, PLAIN, PLAIN, {"input": "Hi"}]


COMPLETION = {"choices": [{"index": 0, "message": HELLO}]}
ITEMS = [{"type": "reasoning", "summary": []}, said("assistant", [{"text": "Hello"}])]
TEXT_PARTS = [[parts(m["role"], {"type": "text", "content": m["content"]})] for m in (HI, HELLO)]
EXPORTS = {
    "sharegpt": {
        "conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]
    },
    "gemini-tuning": {
        "contents": [parts("user", {"text": "Hi"}), parts("model", {"text": "Hello"})]
    },
    "phoenix": {"attributes.input.value": "Hi", "attributes.output.value": "Hello"},
    "phoenix-bodies": {
        "attributes": {
            "input.value": json.dumps({"model": "m", "messages": [HI]}),
            "output.value": json.dumps(COMPLETION),
        }
    },
    "phoenix-messages": {
        "attributes.output.value": "{}",
        "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Hi"}],
        "attributes.llm.output_messages": [{"message": HELLO}],
    },
    "opentelemetry": {
        "attributes": {
            "gen_ai.input.messages": json.dumps(TEXT_PARTS[0]),
            "gen_ai.output.messages": json.dumps(TEXT_PARTS[1]),
        }
    },
    "langfuse": {"input": {"messages": [HI]}, "output": HELLO},
    "langfuse-text": {"projectId": "p", "input": [HI], "output": "Hello"},
    "langfuse-wrapped": {"trace": PLAIN, "observations": []},
    "responses": {"input": [HI], "output": ITEMS},
    "responses-bodies": {
        "request": {"model": "m", "input": "Hi"},
        "response": {"object": "response", "output": ITEMS},
    },
    "gemini-response": {
        "input": "Hi",
        "output": {"candidates": [{"content": {"parts": [{"text": "Hello"}]}}]},
    },
    "agent-state": {"request": {"messages": [HI]}, "response": {"messages": [HI, HELLO]}},
    "messages-and-response": {"messages": [HI], "response": COMPLETION},
    "promptfoo": {"vars": {}, "prompt": {"raw": json.dumps([HI])}, "response": {"output": "Hello"}},
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_needs_no_option(tool):
    row = EXPORTS[tool]
    savings = [jsonl(row), jsonl(row, row), json.dumps({"total": 1, "found": {"all": [row]}})]
    if tool not in ("promptfoo", "langfuse-wrapped"):
        cells = [each if isinstance(each, str) else json.dumps(each) for each in row.values()]
        savings.append(table(list(row), cells))
    for content in savings:
        found = [(case.text("input"), case.output) for case in cases_of(content)]
        assert found == [("Hi", "Hello")] * (2 if content is savings[1] else 1)


def test_a_response_with_several_choices_needs_a_path():
    content = jsonl({"input": "Hi", "response": {"choices": COMPLETION["choices"] * 2}})
    with pytest.raises(InputError, match="several choices"):
        imported(content)
    [case] = cases_of(content, columns={"output": "response.choices.1.message"})
    assert case.output == "Hello"


def test_every_message_of_a_response_is_judged():
    assert fields_of(jsonl({"response": ["Hello.", "Bye."]})) == [{"output": "Hello.\n\nBye."}]


def test_json_that_holds_no_message_stays_as_it_is_with_a_note():
    assert fields_of(jsonl({"output": '{"type": 1, "type": 2}'}))[0]["output"].count("type") == 2
    dataset = imported(jsonl({"output": {"answer": "Hello"}}))
    assert "judged as JSON" in dataset.notes[0]


def test_promptfoo_tests_pair_up_across_runs_and_prompts():
    def cases(prompt):
        test = {"vars": {"question": "Q", "context": "C"}, "prompt": {"raw": prompt}}
        test |= {"provider": {"id": "small"}, "testCase": {}}
        results = [test | {"id": f"{prompt}1", "response": {"output": "A"}}]
        results += [test | {"id": f"{prompt}2", "error": "Timed out"}]
        return cases_of(json.dumps({"results": {"prompts": [{}, {}], "results": results}}))

    first, failed = cases("Answer Q")
    assert (first.output, first.text("context"), first.model) == ("A", "C", "small")
    assert (failed.output, failed.text("error")) == ("", "Timed out")
    assert [case.id for case in cases("Reply to Q")] == [first.id, failed.id]


@pytest.fixture
def api(api_as):
    return api_as("editor")


def calls_of(case):
    return json.loads(scoped(case, "tool_calls").output)


def assert_downloads_are_the_same(dataset):
    for suffix in ("csv", "jsonl"):
        assert imported(download(dataset, suffix).getvalue(), f"a.{suffix}") == dataset, suffix


REFUND = [{"name": "refund", "arguments": ARGUMENTS}]


@pytest.mark.parametrize("shape", WITH_A_CALL)
def test_a_chat_is_stored_whole_and_exported_unchanged(shape, api):
    messages = [said("system", "Be kind"), HI, *WITH_A_CALL[shape], HELLO, said("user", "Bye")]
    dataset = imported(jsonl({"id": "a", "messages": messages}))
    [case] = all_cases(dataset)
    assert (len(case.messages), calls_of(case)) == (len(messages), REFUND)
    assert json.loads(download(dataset, "jsonl").getvalue()) == {"id": "a", "messages": messages}
    assert_downloads_are_the_same(dataset)
    [given] = api.get(f"/api/v1/datasets/{dataset.pk}/cases/").json()["results"]
    assert given["messages"] == messages
    [copy] = all_cases(create_dataset([replace(case, messages=list(case.messages))], name="copy"))
    assert scoped(copy, "conversation").fields == scoped(case, "conversation").fields


@pytest.mark.parametrize(
    ("row", "spoken"),
    [
        ({"messages": [HI], "output": "Hello"}, "Hi Hello"),
        ({"messages": [HI, HELLO], "output": "Hello"}, "Hi Hello"),
        ({"messages": [HI, HELLO, HI], "output": "Hello"}, "Hi Hello Hi Hello"),
        ({"messages": [HI, HELLO, HI], "output": ""}, "Hi Hello Hi "),
        ({"messages": [HI, HELLO, HI]}, "Hi Hello Hi"),
        ({"messages": [HI, HELLO], "input": "Why?", "output": "So"}, "Hi Hello Why? So"),
        ({"messages": [HI, HELLO], "input": "Greet"}, "Hi Hello"),
        ({"messages": [HI], "response": COMPLETION, "system": "Be kind"}, "Hi Hello"),
        ({"messages": [HI]}, "Hi"),
    ],
)
def test_the_chat_holds_the_output_once(row, spoken):
    dataset = imported(jsonl(row, {"messages": [said("user", "And"), HELLO]}))
    assert " ".join(turn.text for turn in next(all_cases(dataset)).messages) == spoken
    assert_downloads_are_the_same(dataset)


def test_a_rubric_can_still_read_the_messages_as_a_column():
    dataset = imported(jsonl({"messages": [HI], **PLAIN}))
    assert dataset.has_column("messages")
    assert next(all_cases(dataset)).text("messages") == json.dumps([HI])


def test_search_finds_words_in_any_turn_but_not_in_reasoning():
    call = {"function": {"name": "note", "arguments": json.dumps({"text": "환불 요청"})}}
    late = [
        said("assistant", "<think>secret</think>Done"),
        said("user", [{"type": "text", "text": 'See "you"\nlater'}]),
    ]
    chats = [HI, HELLO], [HI, said("assistant", None, tool_calls=[call]), *late]
    dataset = imported(jsonl(*({"messages": chat} for chat in chats)))
    found = {
        text: find_page(dataset.pk, dataset.cases.all(), text=text, limit=9).positions
        for text in ("환불 요청", '"YOU" later', "secret", "role")
    }
    assert found == {"환불 요청": [1], '"YOU" later': [1], "secret": [], "role": []}


@pytest.mark.parametrize("output", [{}, {"output": None}, {"output": "Done"}])
@pytest.mark.parametrize(
    ("column", "chosen"),
    [("tool_calls", {}), ("toolsCalled", {}), ("made", {"tool_calls": "made"})],
)
def test_calls_may_be_a_column(output, column, chosen):
    row = {"input": "Hi", column: [CALL], **output}
    dataset = imported(jsonl(row, row), columns=chosen)
    assert dataset.has_outputs and calls_of(next(all_cases(dataset))) == REFUND
    assert_downloads_are_the_same(dataset)


@pytest.mark.parametrize(
    "content",
    [
        "question,latency_ms,cost\nWhy?,120,0.002\nHow?,,\n",
        jsonl({"messages": [HI]}, {"input": "How?"}),
        jsonl({"user_turns": ["Hi", "Why?"]}, {"user_turns": [HI]}),
    ],
)
def test_a_question_set_knows_that_it_has_no_outputs(content, api):
    dataset = imported(content)
    shown = api.get(f"/api/v1/datasets/{dataset.pk}/").json()
    assert (shown["size"], shown["has_outputs"]) == (2, False)
    assert "question set" in shown["notes"][0]
    assert all("-" not in case.id and "output" not in case.fields for case in all_cases(dataset))
    assert_downloads_are_the_same(dataset)


def test_a_blank_output_column_is_a_question_set_only_by_choice():
    content = "question,answer,latency_ms,cost\nWhy?,,120,0.002\nHow?,,,\n"
    with pytest.raises(InputError, match=r"is blank.*--column output=\)"):
        imported(content)
    first, _second = fields_of(content, columns={"output": ""})
    assert first == {"input": "Why?", "latency_ms": "120", "cost": "0.002"}


def test_a_case_without_an_output_among_others_is_refused_wherever_it_stands():
    for rows, line in (([{"input": "Q"}, PLAIN], 1), ([PLAIN, {"input": "Q"}], 2)):
        with pytest.raises(InputError, match=f"Line {line}: There is no output column"):
            imported(jsonl(*rows))


def test_user_turns_are_a_list_of_the_users_messages():
    cells = ['["Hi", "Why?"]', "['Hi', 'Why?']", json.dumps([HI, said("user", "Why?")]), "[1] Hi"]
    cases = cases_of(table(["id", "User Turns"], *enumerate(cells)))
    assert list(map(user_turns, cases)) == [["Hi", "Why?"]] * 3 + [["[1] Hi"]]
    for bad in (["Hi", ""], [HI, HELLO], '["Hi", "Why?"'):
        with pytest.raises(InputError, match="Line 1: “user_turns” must be a list"):
            imported(jsonl({"user_turns": bad}))


@pytest.mark.parametrize(
    ("response", "output"),
    [
        ({"error": {"message": "Rate limit reached", "type": "rate_limit_error"}}, ""),
        ({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, ""),
        ({"error": {"code": 503, "message": "Unavailable"}}, ""),
        ({"object": "chat.completion", "choices": []}, ""),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, ""),
        ({"error": {"message": "No such order"}}, '{"error": {"message": "No such order"}}'),
        ({"question": "Why?", "choices": []}, '{"question": "Why?", "choices": []}'),
        ([{"type": "thinking", "thinking": "secret"}, {"type": "text", "text": "Hello"}], "Hello"),
        ({"model": "m", "response": "Hello", "thinking": "secret", "done": True}, "Hello"),
        ({"generations": [[{"text": "Hello"}]]}, "Hello"),
    ],
)
def test_a_response_gives_its_reply_and_a_failed_call_none(response, output):
    assert cases_of(jsonl({"input": "Hi", "output": response}, PLAIN))[0].output == output


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        ("secret\n</think>\n\nHello", "Hello"),
        ("<reasoning>secret</reasoning>Hello", "Hello"),
        ("<think>Let me think about", ""),
        ("Close it with `</think>`.", "Close it with `</think>`."),
        ("Write <think>this</think> first.", "Write <think>this</think> first."),
    ],
)
def test_only_what_is_clearly_reasoning_is_left_out_of_a_reply(reply, output):
    assert cases_of(jsonl({"messages": [HI, said("assistant", reply)]}))[0].output == output


@pytest.mark.parametrize("given", [{"input": "Hi"}, {"messages": [HI]}])
@pytest.mark.parametrize(
    ("reasoning", "output"),
    [
        ("<think>secret</think>\n", "Hello"),
        ("secret\n</think>", "Hello"),
        ("<think>secret</think><think>more</think>", "Hello"),
    ],
)
def test_a_plain_outputs_reasoning_is_kept_but_not_tested(given, reasoning, output):
    spans = [["m", len(reasoning), len(reasoning) + 4], ["m", 0, 3]]
    dataset = imported(jsonl(given | {"output": reasoning + output, "spans": spans}))
    [case] = all_cases(dataset)
    assert case.output == scoped(case, "conversation").output == output
    assert (case.fields["hidden_reasoning"], case.spans) == (reasoning, [("m", 0, 4)])
    assert "opened with reasoning" in dataset.notes[0]
    [again] = cases_of(b"".join(download(dataset, "jsonl")))
    assert again == case


@pytest.mark.parametrize("output", ['{"raw": "a</think>b"}', "Write <think>this</think> first."])
def test_a_plain_output_that_only_holds_the_tag_stays_whole(output):
    assert fields_of(jsonl({"input": "Hi", "output": output})) == [PLAIN | {"output": output}]


@pytest.mark.parametrize("role", ["agent", "billing_bot"])
def test_a_later_speaker_who_may_be_the_assistant_is_refused(role):
    with pytest.raises(InputError, match=f"Line 2: .* a turn by “{role}”.*human_agent"):
        imported(jsonl(PLAIN, {"messages": [HI, HELLO, HI, said(role, "No."), HI]}))


def test_a_person_may_take_the_chat_over():
    [case] = cases_of(jsonl({"messages": [HI, HELLO, HI, said("human_agent", "No.")]}))
    assert case.output == "Hello"


@pytest.mark.parametrize(
    ("context", "is_blank"),
    [
        *((each, True) for each in ("[]", "['']", '[""]', {}, [{}], [[]], [None])),
        ([{"page_content": "", "metadata": {"source": "a.pdf"}}], True),
        ([{"page_content": ""}, {"page_content": "30 days"}], False),
        *((each, False) for each in ("[1] 30 days", [0], {"text": "", "days": 30})),
    ],
)
def test_a_context_with_no_text_is_blank(context, is_blank):
    assert cases_of(jsonl(PLAIN | {"context": context}))[0].is_blank("context") == is_blank
