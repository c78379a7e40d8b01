"""Which column becomes which field, in people's own files and in those that other tools save."""

import json

import pytest

from runs_app.datasets.export import download

from .files import cases_of, fields_of, imported, jsonl, table

pytestmark = pytest.mark.django_db

PLAIN = {"input": "Q", "output": "A"}
FULL = PLAIN | {"context": ["it's one", "둘\n"], "reference": "R"}
PASSAGES = FULL["context"]


def turn(role, content):
    return {"role": role, "content": content}


TURNS = [turn("user", "Q"), turn("assistant", "A") | {"retrievalContext": ["C"]}]
SAVED_BY = {
    "ragas.csv": (
        table(
            ["user_input", "retrieved_contexts", "response", "reference"], ["Q", PASSAGES, "A", "R"]
        ),
        FULL,
    ),
    "ragas-numpy.csv": (
        table(
            ["question", "contexts", "answer", "ground_truth"],
            ["Q", "[\"it's one\"\n '둘\\n']", "A", "R"],
        ),
        FULL,
    ),
    "ragas-turns.jsonl": (
        jsonl({"user_input": [{"content": "Q", "type": "human"}, {"content": "A", "type": "ai"}]}),
        PLAIN,
    ),
    "deepeval.json": (
        json.dumps(
            [
                {"input": "Q", "actual_output": "A", "expected_output": "R"}
                | {"retrieval_context": PASSAGES, "context": ["ideal"], "source_file": None}
            ]
        ),
        FULL | {"expected_context": '["ideal"]'},
    ),
    "deepeval.csv": (
        "input,actual_output,expected_output,retrieval_context,context\nQ,A,,,one|two\n",
        PLAIN | {"context": "one|two"},
    ),
    "deepeval-run.json": (
        json.dumps({"testFile": "t.py", "testCases": [{"input": "Q", "actualOutput": "A"}]}),
        PLAIN,
    ),
    ".latest_test_run.json": (
        json.dumps({"testRunData": {"testCases": [PLAIN], "testPassed": 1}, "testRunLink": "x"}),
        PLAIN,
    ),
    "deepeval-conversation.json": (
        json.dumps({"testCases": [], "conversationalTestCases": [{"turns": TURNS}]}),
        PLAIN | {"context": ["C"]},
    ),
    "count-of-turns.csv": ("input,output,turns\nQ,A,2\n", PLAIN | {"turns": "2"}),
    "azure-conversation-result.json": (
        json.dumps({"rows": [{"inputs.conversation": {"messages": TURNS}}]}),
        PLAIN | {"context": ["C"]},
    ),
    "azure-agent.jsonl": (
        jsonl({"query": [turn("system", "S"), TURNS[0]], "response": [turn("assistant", "A")]}),
        PLAIN | {"system": "S"},
    ),
    "messages-on-both-sides.csv": (
        table(["input", "output"], [json.dumps(TURNS[:1]), json.dumps(turn("assistant", "A"))]),
        PLAIN,
    ),
    "an-output-that-is-a-message.jsonl": (
        jsonl({"input": "Q", "output": turn("assistant", "A")}),
        PLAIN,
    ),
    "an-output-that-is-json.jsonl": (
        jsonl({"input": "Q", "output": {"role": "assistant", "name": "Kim"}}),
        {"input": "Q", "output": '{"role": "assistant", "name": "Kim"}'},
    ),
    "pandas-split.json": (
        json.dumps({"columns": ["input", "output"], "index": [0], "data": [["Q", "A"]]}),
        PLAIN,
    ),
    "pandas-index.json": (json.dumps({"0": PLAIN}), PLAIN),
    "trulens.csv": (
        table(
            ["record_id", "input", "output", "tags", "record_json"],
            ["r", json.dumps("Q"), json.dumps("네"), "-", "{}"],
        ),
        {"input": "Q", "output": "네", "record_id": "r", "record_json": "{}"},
    ),
    "langsmith.jsonl": (jsonl({"inputs": {"topic": "Q"}, "outputs": {"text": "A"}}), PLAIN),
    "langsmith-dataset.csv": ("input_question,output_answer\nQ,A\n", PLAIN),
    "langsmith-frame.csv": (
        "inputs.question,outputs.answer,reference.answer,execution_time,example_id,id\nQ,A,R,,e,r\n",
        PLAIN | {"reference": "R", "run_id": "r"},
    ),
    "langsmith-experiment.csv": (
        table(
            ["inputs", "reference_outputs", "outputs"],
            [
                '{"question": "Q"}',
                '{"answer": "R"}',
                json.dumps({"answer": "A", "contexts": PASSAGES}),
            ],
        ),
        FULL,
    ),
    "azure-result.json": (
        json.dumps({"rows": [{"inputs.query": "Q", "inputs.response": "A", "outputs.f1.f1": 1}]}),
        PLAIN | {"outputs.f1.f1": "1"},
    ),
    "azure-conversation.jsonl": (
        jsonl(
            {
                "conversation": {
                    "messages": [turn("user", "Q"), turn("assistant", "A") | {"context": "C"}]
                }
            }
        ),
        PLAIN | {"context": "C"},
    ),
    "chat-in-a-cell.csv": (
        table(
            ["messages"], [[turn("user", [{"type": "text", "text": "Q"}]), turn("assistant", "A")]]
        ),
        PLAIN,
    ),
    "null-reply.jsonl": (
        jsonl({"messages": [turn("user", "Q"), turn("ai", "A")], "response": None}),
        PLAIN,
    ),
    "prompt-and-reply.jsonl": (jsonl({"messages": [turn("user", "Q")], "response": "A"}), PLAIN),
}


@pytest.mark.parametrize("filename", SAVED_BY)
def test_what_other_tools_save(filename):
    content, fields = SAVED_BY[filename]
    [case] = cases_of(content, filename)
    assert (case.fields, case.tags) == (fields, ())


def test_a_deepeval_run_loses_neither_kind_of_case():
    run = {"testCases": [{"input": "1", "actualOutput": "2"}]}
    run["conversationalTestCases"] = [{"turns": TURNS}]
    assert [case.output for case in cases_of(json.dumps(run), "run.json")] == ["2", "A"]


def test_chat_gives_the_last_assistant_turn_as_the_output():
    turns = [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", "Yes?"),
        ("user", "When?"),
    ]
    messages = [turn(*pair) for pair in [*turns, ("assistant", "Today.")]]
    assert fields_of(jsonl({"messages": messages}), "a.jsonl") == [
        {
            "system": "Be brief.",
            "input": "user: Hi\n\nassistant: Yes?\n\nuser: When?",
            "output": "Today.",
        }
    ]


def test_only_the_context_is_read_as_a_list_and_only_when_it_is_one():
    content = table(["context", "output"], ["[1]", '["a"]'], ["[a] says so", '{"b":1}'])
    assert fields_of(content) == [
        {"context": "[1]", "output": '["a"]'},
        {"context": "[a] says so", "output": '{"b":1}'},
    ]


def test_a_chosen_column_wins_and_the_others_are_kept():
    content = "Draft,output,answer,question\nA,B,C,Q\n"
    assert fields_of(content, columns={"output": "draft", "input": ""}) == [
        {"output": "A", "original_output": "B", "answer": "C", "question": "Q"}
    ]


def test_a_chosen_column_may_be_nested():
    content = jsonl({"reply": {"choices": [{"text": "A"}]}})
    [case] = cases_of(content, "a.jsonl", columns={"output": "reply.choices.0.text"})
    assert case.output == "A"


def test_a_header_of_unknown_names_is_found_under_a_title():
    content = "March\n\nasked;said;kind\nQ;A;question\n"
    assert fields_of(content, columns={"output": "said"}) == [
        {"asked": "Q", "output": "A", "kind": "question"}
    ]


def test_a_blank_column_is_still_a_column():
    dataset = imported(jsonl({"output": None, "context": [], "note": ""}), "a.jsonl")
    assert dataset.columns == ["context", "output", "note"]


@pytest.mark.parametrize(
    "cell",
    [
        "환불;중요",
        "환불 | 중요",
        "환불\r\n중요",
        "환불\uff0c중요",
        "환불、중요",
        "{환불,중요}",
        "환불,\u200b중요",
    ],
)
def test_a_cell_of_tags_is_split_however_they_are_parted(cell):
    content = table(["output", "tags"], ["A", cell], ["B", '["a;b"]'])
    first, second = cases_of(content)
    assert (first.tags, second.tags) == (("환불", "중요"), ("a;b",))
    saved = b"".join(download(imported(content), "csv"))
    assert [case.tags for case in cases_of(saved)] == [first.tags, second.tags]


def test_labels_tags_and_models_are_read_and_counted():
    content = table(
        ["output", "labels.accuracy", "Labels.Tone", "labels", "Checked", "tags", "model"],
        ["A", " pass ", "", "style=FAIL", "불합격", "Refund, KO,refund", "big"],
        ["B", "FAIL", "Pass", "", "", "['ko']", ""],
    )
    options = {"columns": {"labels.safety": "Checked"}, "model": "small"}
    first, second = cases_of(content, **options)
    assert first.labels == {"accuracy": "PASS", "style": "FAIL", "safety": "FAIL"}
    assert second.labels == {"accuracy": "FAIL", "tone": "PASS"}
    assert (first.tags, second.tags) == (("refund", "ko"), ("ko",))
    dataset = imported(content, **options)
    assert dataset.labelled == {"accuracy": 2, "style": 1, "safety": 1, "tone": 1}
    assert (dataset.tags, dataset.models) == ({"refund": 1, "ko": 2}, ["big", "small"])


def test_spans_count_code_points():
    span = {"metric": "accuracy", "start": 2, "end": 5, "text": "90일"}
    [case] = cases_of(jsonl({"output": "🙂 90일", "spans": [span]}), "a.jsonl")
    assert case.spans == [("accuracy", 2, 5)]


def test_derived_ids_survive_reordering_and_new_outputs():
    rows = [["Q1", "x"], ["Q2", "x"], ["Q2", "y"], ["Q3", "x"], ["Q3", "x"], ["Q4", ""], ["Q4", ""]]

    def ids(rows, output):
        cases = cases_of(table(["input", "context", "output"], *([*row, output] for row in rows)))
        return {case.id: (case.text("input"), case.text("context")) for case in cases}

    assert len(ids(rows, "old")) == len(rows)
    assert ids(rows, "old") == ids(rows[::-1], "new")
