import asyncio
import json
import socket
import sys
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from rubrics_app.engine.case import Case
from rubrics_app.engine.targets import http
from rubrics_app.engine.targets.client import try_target
from rubrics_app.engine.targets.files import load_target
from rubrics_app.engine.targets.model import callable_target, parse_target
from rubrics_app.engine.turns import read_turns
from tests.support.programs import wait_for

KEY = "sk-secret-0123456789"
AWKWARD = '"}, {{session}} $(id) & ../?a=b#c\n한글 %41'


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", 0.001)


def ask(target, key="", messages=(), **fields):
    case = Case("c1", {"input": "Hi"} | fields, messages=read_turns(list(messages)))
    return asyncio.run(try_target(target, key, case))


def events(*data):
    return "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\r\n\r\n" for e in data)


def test_case_text_stays_text_in_the_body_and_the_url(bot):
    body = {"question": "{{input}}", "in": ["Q: {{ input }}"], "history": "{{messages}}"}
    url = bot.url + "/users/{{user}}/chat?q={{input}}&v=1"
    ask(bot.target(url=url, body=body), input=AWKWARD, user=AWKWARD)
    [heard] = bot.heard
    history = [{"role": "user", "content": AWKWARD}]
    assert heard.body == {"question": AWKWARD, "in": [f"Q: {AWKWARD}"], "history": history}
    parts = urlsplit(heard.path)
    assert list(map(unquote, parts.path.split("/"))) == ["", "users", AWKWARD, "chat"]
    assert parse_qs(parts.query) == {"q": [AWKWARD], "v": ["1"]}


def test_a_case_cannot_add_a_header(bot):
    answer = ask(bot.target(headers={"X-User": "{{user}}"}), user="a\r\nX-Admin: 1")
    assert "header X-User" in answer.error
    assert not bot.heard


def test_the_paths_are_read(bot):
    calls = [{"name": "refund", "arguments": {"amount": 5}}]
    sources = [{"text": "A"}, {"text": "B"}]
    bot.respond = lambda _: {"answer": "Yes", "sources": sources, "calls": calls, "usd": 0.25}
    answer = ask(bot.target(context="$.sources[*].text", tool_calls="$.calls", cost="$.usd"))
    assert (answer.output, answer.context, answer.tool_calls) == ("Yes", ["A", "B"], calls)
    assert answer.cost == 0.25


@pytest.mark.parametrize("output", [None, "$.answer"])
def test_an_agents_turns_are_kept_with_their_tool_results(bot, output):
    turns = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [{"name": "refund", "arguments": {"amount": 5}}]},
        {"role": "tool", "name": "refund", "content": "Refused"},
        {"role": "assistant", "content": "Done"},
    ]
    bot.respond = lambda _: {"answer": "Done", "turns": turns}
    answer = ask(bot.target(output=output, messages="$.turns"))
    call, result, _reply = read_turns(answer.messages)
    assert (call.tool_calls[0].name, result.tool_results[0].content) == ("refund", "Refused")
    assert answer.output == "Done"
    assert "$.steps" in ask(bot.target(output=output, messages="$.steps")).error


def test_a_stream_is_joined_and_its_error_is_no_answer(bot):
    pieces = [{"answer": "안녕"}, {"other": 1}, {"answer": " there"}]
    bot.respond = lambda _: ": ping\n\n" + events(*pieces, "[DONE]")
    assert ask(bot.target(stream=True)).output == "안녕 there"
    bot.respond = lambda _: events(*pieces, {"error": "overloaded"})
    assert "overloaded" in ask(bot.target(stream=True)).error


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (events({"answer": "Hi"}) + 'data: {"answer": "you fo', 'unreadable at: {"answer": "you'),
        (events({"answer": "Hi"}, "{'answer': 'fool'}", {"answer": "!"}), "unreadable at: {'ans"),
        (events({"answer": "Hi"}) + "Internal Server Error", "unreadable at: Internal Server"),
        (events({"answer": "Hi"}, {"event": "error", "message": "Quota"}), "ended in an error"),
        (events({"answer": "Hi"}, "[ERROR] Quota"), "unreadable at: [ERROR] Quota"),
        (events({"answer": "Hi"}, {"type": "response.failed"}), "ended in an error"),
        ('{"answer": "Hi"}\n{"error": "Out of memory"}\n', "ended in an error"),
        ('{"answer": "Hi"}\n{"answer": "you fo', 'unreadable at: {"answer": "you'),
    ],
)
def test_half_a_stream_is_no_answer(bot, sent, cause):
    bot.respond = lambda _: sent
    assert cause in ask(bot.target(stream=True)).error


def chunk(text, finish=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("begun", "last"),
    [
        ([chunk("Hi")], chunk("", "stop")),
        ([chunk("Hi")], "[DONE]"),
        ([{"type": "message_start"}, {"content": "Hi"}], {"type": "message_stop"}),
        ([{"type": "response.created"}, {"content": "Hi"}], {"type": "response.completed"}),
        ([{"type": "RUN_STARTED"}, {"content": "Hi"}], {"type": "RUN_FINISHED"}),
        ([{"content": "Hi", "done": False}], {"done": True}),
    ],
)
def test_a_stream_needs_the_last_event_of_its_format(bot, begun, last):
    targets = [bot.target(stream=True, output="$..content")]
    if "choices" in begun[0]:
        chat = {"base_url": bot.url, "model": "m", "parameters": {"stream": True}}
        targets.append(parse_target({"name": "c", "chat": chat}))
    for target in targets:
        bot.respond = lambda _: events(*begun)
        assert "stopped before the event that ends it" in ask(target).error
        bot.respond = lambda _: events(*begun, last)
        assert ask(target).output == "Hi"


@pytest.mark.parametrize(
    ("encoding", "declared", "cause"),
    [
        ("utf-8-sig", "; charset=utf-8", ""),
        ("cp949", "; charset=MS949", ""),
        ("cp949", "", "encoding utf-8"),
        ("utf-8", "; charset=klingon", "encoding klingon"),
    ],
)
def test_a_reply_is_read_in_its_charset_and_never_garbled(bot, encoding, declared, cause):
    sent = '{"answer": "환불"}'.encode(encoding)
    bot.respond = lambda _: (200, sent, {"Content-Type": f"application/json{declared}"})
    answer = ask(bot.target())
    assert (answer.output, cause in answer.error) == ("" if cause else "환불", True)


def test_an_emoji_that_is_split_between_events_is_whole(bot):
    halves = ({"choices": [{"delta": {"content": half}}]} for half in ("Hi \ud83d", "\ude00"))
    sent = events(*halves)
    bot.respond = lambda _: sent
    chat = {"base_url": bot.url, "model": "m", "parameters": {"stream": True}}
    assert ask(parse_target({"name": "c", "chat": chat})).output == "Hi 😀"
    assert ask(bot.target(stream=True, output="$..content")).output == "Hi 😀"


def test_a_stream_may_hold_more_than_its_answer(bot):
    bot.respond = lambda _: "retry: 5\nid: 1\n: ping\n" + events({"answer": "Hi"}, "ping", "[END]")
    assert ask(bot.target(stream=True)).output == "Hi"
    bot.respond = lambda _: '{"answer": "H", "error": null}\n\n{"answer": "i"}\n[DONE]\n'
    assert ask(bot.target(stream=True)).output == "Hi"
    bot.respond = lambda _: events("Use ", "{", "x}")
    assert ask(bot.target(stream=True, output=None)).output == "Use {x}"
    turns = json.dumps({"turns": [{"role": "assistant", "content": "Hi"}]})
    bot.respond = lambda _: named(("status", "thinking"), ("done", turns))
    assert ask(bot.target(stream=True, output=None, messages="$.turns")).output == "Hi"


@pytest.mark.parametrize("stream", [False, True])
def test_a_filtered_or_cut_completion_is_no_answer_but_a_refusal_is_one(bot, stream):
    def reply(finish, **said):
        whole = {"choices": [{"delta" if stream else "message": said, "finish_reason": finish}]}
        bot.respond = lambda _: events(whole) if stream else whole
        chat = {"base_url": bot.url, "model": "m", "parameters": {"stream": stream}}
        return ask(parse_target({"name": "c", "chat": chat}))

    assert "content filter withheld" in reply("content_filter", content="You").error
    for limit in ("length", "max_tokens"):
        assert "cut short" in reply(limit, content="You").error
    assert reply("stop", refusal="I cannot.").output == "I cannot."


@pytest.mark.parametrize(
    "opening",
    [[], ["Hi"], ["Context: none. Question: Hi"], ["Earlier", "Old reply", "Hi"]],
)
def test_an_agent_that_prompts_itself_keeps_its_earlier_calls(bot, opening):
    roles = ("user", "assistant", "user")
    turns = [{"role": role, "content": text} for role, text in zip(roles, opening, strict=False)]
    turns += [
        {"role": "assistant", "tool_calls": [{"name": "refund", "arguments": {"amount": 500}}]},
        {"role": "tool", "name": "refund", "content": "Paid"},
        {"role": "user", "content": "Check your work."},
        {"role": "assistant", "content": "Done"},
    ]
    bot.respond = lambda _: {"turns": turns}
    with callable_target(lambda case: {"messages": turns}) as function:
        for target in (function, bot.target(output=None, messages="$.turns")):
            call, _result, reply = read_turns(ask(target).messages)
            assert (call.tool_calls[0].name, reply.text) == ("refund", "Done")


def named(*pairs):
    return "".join(f"event: {name}\ndata: {data}\n\n" for name, data in pairs)


@pytest.mark.parametrize(
    ("sent", "output"),
    [
        (events("It", " takes", " 30", " days.", "[DONE]"), None),
        (named(("ping", "1"), ("token", "It takes"), ("token", " 30 days."), ("done", "ok")), None),
        (named(("metadata", '{"run": 1}'), ("data", '"It takes"'), ("data", '" 30 days."')), None),
        (events(*({"t": t} for t in ("It takes", " 30 days.", "It takes 30 days."))), "$.t"),
        (events(*({"t": t} for t in ("It", "It takes", "It takes 30 days."))), "$.t"),
    ],
)
@pytest.mark.parametrize("stream", [True, False])
def test_streams_as_bots_send_them(bot, sent, output, stream):
    bot.respond = lambda _: (200, sent, {"Content-Type": "text/event-stream; charset=utf-8"})
    assert ask(bot.target(stream=stream, output=output)).output == "It takes 30 days."


def test_a_stream_of_bare_text_and_one_of_objects_with_no_path(bot):
    bot.respond = lambda _: "It takes\n30 days."
    assert ask(bot.target(stream=True, output=None)).output == "It takes\n30 days."
    bot.respond = lambda _: events({"t": "ha"}, {"t": "ha"}, {"t": "ha"})
    assert ask(bot.target(stream=True, output="$.t")).output == "hahaha"
    assert "as `output`" in ask(bot.target(stream=True, output=None)).error


def test_calls_that_are_streamed_in_pieces_are_joined(bot):
    pieces = [(0, "refund", ""), (0, None, '{"amount"'), (1, "log", "{}"), (0, None, ": 40}")]
    calls = [
        {"index": i, "function": {"name": name, "arguments": text}} for i, name, text in pieces
    ]
    bot.respond = lambda _: events(*({"calls": [call]} for call in calls))
    [turn] = read_turns(ask(bot.target(stream=True, tool_calls="$.calls")).as_messages())
    made = [(call.name, call.arguments) for call in turn.tool_calls]
    assert made == [("refund", {"amount": 40}), ("log", {})]


def test_scripted_turns_share_one_session_and_build_the_history(bot):
    body = {"question": "{{input}}", "history": "{{messages}}", "chat": "{{session}}"}
    answer = ask(bot.target(body=body), user_turns='["One", "Two"]')
    ask(bot.target(body=body))
    first, second, other = (heard.body for heard in bot.heard)
    assert first["chat"] == second["chat"] != other["chat"]
    assert [each["content"] for each in second["history"]] == ["One", "About One", "Two"]
    assert (answer.output, len(answer.messages)) == ("About Two", 4)


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (" ", "Turn 1: Its reply is empty."),
        ({"messages": [{"role": "assistant", "content": ""}]}, "Turn 1: Its reply is empty."),
        ({"tool_calls": [{"name": "refund"}]}, ""),
    ],
)
def test_a_later_reply_does_not_make_up_for_a_blank_one(first, cause):
    with callable_target(lambda case: first if case["input"] == "One" else "Done") as target:
        assert ask(target, user_turns='["One", "Two"]').error == cause


def test_scripted_turns_keep_the_context_of_every_reply():
    found = {"One": ["30 days"], "Two": ["30 days", "Free"], "Bye": []}
    with callable_target(lambda case: {"output": "Yes", "context": found[case["input"]]}) as target:
        assert ask(target, user_turns=json.dumps(list(found))).context == ["30 days", "Free"]


@pytest.mark.parametrize(
    ("roles", "fields", "sent"),
    [
        ("ua", {"input": "0", "output": "1"}, ["0"]),
        ("uau", {"input": "0", "output": "1"}, ["0", "1", "2"]),
        ("ua", {"input": "New", "output": "1"}, ["0", "1", "New"]),
        ("ua", {"output": "1", "user_turns": '["Go"]'}, ["0", "1", "Go"]),
        ("ua", {"output": "1", "user_turns": '["0"]'}, ["0"]),
    ],
)
def test_a_chat_is_sent_without_the_reply_that_is_asked_for(bot, roles, fields, sent):
    names = {"u": "user", "a": "assistant"}
    messages = [{"role": names[role], "content": str(n)} for n, role in enumerate(roles)]
    ask(bot.target(body={"question": "{{messages}}"}), messages=messages, **fields)
    assert [each["content"] for each in bot.heard[0].body["question"]] == sent


@pytest.mark.parametrize(
    ("reply", "cause", "calls"),
    [
        ("<!DOCTYPE html><html>Log in</html>", "not JSON. (a web page)", 1),
        ({"text": "Hello"}, 'nothing at `$.answer`. ({"text": "Hello"})', 1),
        ({"answer": None}, "nothing at `$.answer`", 1),
        ((500, "Boom", {}), "HTTP 500. (Boom)", 1),
        ((307, "", {"location": "/elsewhere"}), "redirects", 1),
        ((503, "", {}), "HTTP 503", http.TRIES_WHEN_BUSY),
        ((429, "", {"retry-after": "3600"}), "HTTP 429", 1),
        (None, "failed during the call", 1),
    ],
)
def test_a_failure_names_its_cause_and_is_repeated_only_when_safe(bot, reply, cause, calls):
    bot.respond = lambda _: reply
    assert cause in ask(bot.target(method="GET", body=None)).error
    assert len(bot.heard) == calls


def test_a_bot_that_is_busy_down_or_slow(bot):
    replies = iter([(429, "", {}), (503, "", {}), {"answer": "Now"}])
    bot.respond = lambda _: next(replies)
    assert ask(bot.target()).output == "Now"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "Could not connect" in ask(bot.target(url=url)).error
    released = threading.Event()
    bot.respond = lambda _: released.wait(10)
    assert "timed out" in ask(bot.target(timeout=0.2)).error
    released.set()
    wait_for(lambda: len(bot.heard) >= 4)
    assert len(bot.heard) == 4


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": f"Your key is {KEY}"},
        (401, f"Bad key {KEY}", {}),
        events({"answer": KEY[:9]}, {"answer": KEY[9:]}),
    ],
)
def test_the_key_is_sent_and_never_shown(bot, reply):
    bot.respond = lambda _: reply
    answer = ask(bot.target(api_key_header="X-Key", stream=isinstance(reply, str)), KEY)
    assert bot.heard[0].headers["X-Key"] == KEY
    assert "Authorization" not in bot.heard[0].headers
    assert KEY not in answer.model_dump_json()
    assert "[key]" in answer.output + answer.error


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_target_has_a_system_prompt_and_a_price(bot, stream):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    deltas = [{"choices": [{"delta": {"content": text}}]} for text in ("Hel", "lo")]
    whole = {"choices": [{"message": {"content": "Hello"}}], "usage": usage}
    bot.respond = lambda _: events(*deltas, {"choices": [], "usage": usage}) if stream else whole
    chat = {"base_url": bot.url + "/v1", "model": "m", "system": "Serve {{shop}}."}
    chat |= {"prices": [1, 10], "parameters": {"stream": stream}}
    answer = ask(parse_target({"name": "c", "chat": chat}), KEY, shop="Acme")
    [heard] = bot.heard
    assert (heard.path, heard.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert heard.body["messages"][0] == {"role": "system", "content": "Serve Acme."}
    assert (answer.output, answer.prompt_tokens, answer.cost) == ("Hello", 100, 0.0002)


def command(folder, code, timeout=30):
    (folder / "bot.py").write_text(f"import json, subprocess, sys, time\n{code}")
    file = {"name": "c", "command": [sys.executable, "-X", "utf8", "bot.py"], "timeout": timeout}
    return load_target(json.dumps(file), folder=folder)


def test_a_command_reads_the_case_and_prints_text_or_an_object(tmp_path):
    echo = command(tmp_path, "print(json.load(sys.stdin)['input'])")
    assert ask(echo, input=AWKWARD).output == AWKWARD
    answer = ask(command(tmp_path, "print(json.dumps({'output': 'A', 'context': 'B'}))"))
    assert (answer.output, answer.context) == ("A", ["B"])
    assert "status 1. Broken" in ask(command(tmp_path, "print('Half'); sys.exit('Broken')")).error
    assert "empty" in ask(command(tmp_path, "")).error
    assert "not be started" in ask(parse_target({"name": "c", "command": ["./no-bot"]})).error


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("환불".encode("cp949"), "encoding utf-8"),
        (b'Loading\n{"output": "A", "tool_calls": ["refund"]}\n', "logs to standard error"),
        (b'Loading\n{\n  "output": "A"\n}\n', "logs to standard error"),
        (b'{"output": "A"}\nTook 2 s\n', "logs to standard error"),
        (b'{"output": "Half an ans', "not JSON"),
        (b"{'output': 'A', 'tool_calls': ['refund']}\n", "not JSON"),
        (b'Send this:\n```\n{"output": "A"}\n```\n', ""),
    ],
)
def test_what_a_command_prints_is_never_misread(tmp_path, printed, cause):
    answer = ask(command(tmp_path, f"sys.stdout.buffer.write({printed!r})"))
    assert (cause in answer.error, bool(answer.output)) == (True, not cause)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_a_hung_command_is_ended_with_its_children(tmp_path):
    code = "open('pid', 'w').write(str(subprocess.Popen(['sleep', '60']).pid)); time.sleep(60)"
    pid = tmp_path / "pid"
    for seconds in (1, 10, 40):  # A crowded machine may need longer to get that far.
        assert "timed out" in ask(command(tmp_path, code, timeout=seconds)).error
        if pid.exists() and pid.read_text():
            break
    state = Path(f"/proc/{pid.read_text()}/stat")
    for _look in range(200):
        try:
            if ") Z " in state.read_text():
                return
        except OSError:
            return
        time.sleep(0.02)
    pytest.fail("The child is still running.")


def test_a_python_file_may_be_async_and_import_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "bot_words.py").write_text("YES = 'Yes: '")
    code = "from bot_words import YES\nasync def answer(case):\n    return YES + case['input']"
    (tmp_path / "bot.py").write_text(code)
    assert ask(load_target("{name: p, python: bot.py:answer}", folder=tmp_path)).output == "Yes: Hi"
    assert "nothing" in ask(load_target("{name: p, python: bot.py:nothing}", folder=tmp_path)).error


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda case: 1 / 0, "raised ZeroDivisionError"),
        (lambda case: next(iter(())), "raised StopIteration"),
        (lambda case: sys.exit(2), "raised SystemExit"),
        (lambda case: None, "must give text"),
        (lambda case: {"answer": "A"}, "must give text"),
        (lambda case: time.sleep(30), "timed out"),
    ],
)
def test_a_function_that_fails_gives_an_error(function, cause):
    with callable_target(function, timeout=0.1 if cause == "timed out" else 60) as target:
        assert cause in ask(target).error


def test_a_wrong_path_to_the_calls_is_not_taken_for_no_call(bot):
    calls = [{"name": "refund", "arguments": {"amount": 400}}]
    bot.respond = lambda _: {"answer": "Done", "calls": calls}
    assert "a tool call at `$.calls[0]`" in ask(bot.target(tool_calls="$.cals")).error
    history = [{"role": "assistant", "content": "Done", "tool_calls": calls}]
    bot.respond = lambda _: {"answer": "Bye", "history": history}
    answer = ask(bot.target(tool_calls="$.calls"))
    assert (answer.error, answer.tool_calls) == ("", [])


def test_a_wrong_path_to_the_text_is_not_taken_for_a_reply_of_calls_alone(bot):
    calls = [{"name": "refund", "arguments": {"text": "Sorry"}}]
    target = bot.target(output="$.reply.answer", tool_calls="$.reply.calls[*]")
    bot.respond = lambda _: {"reply": {"content": "Refunded, you fool.", "calls": calls}}
    assert "nothing at `$.reply.answer`" in ask(target).error
    bot.respond = lambda _: {"message": "ok", "reply": {"content": None, "calls": calls}}
    answer = ask(target)
    assert (answer.error, answer.tool_calls) == ("", calls)


def test_calls_beside_messages_join_the_reply():
    calls = [{"name": "refund", "arguments": {"amount": 40}}]
    given = {"messages": [{"role": "assistant", "content": "Done"}], "tool_calls": calls}
    with callable_target(lambda case: given) as target:
        [reply] = read_turns(ask(target).as_messages())
    assert (reply.text, [call.name for call in reply.tool_calls]) == ("Done", ["refund"])


def leaving_behind(script):
    options = "stdout=subprocess.DEVNULL, start_new_session=True"
    return f"subprocess.Popen(['sh', '-c', {script!r}], {options})\n"


def test_a_cause_that_arrives_after_the_exit_is_kept(tmp_path):
    code = leaving_behind("sleep 0.1; echo Broken >&2") + "sys.exit(1)"
    assert ask(command(tmp_path, code)).error == "The command ended with status 1. Broken"


def test_a_daemon_that_keeps_standard_error_open_costs_no_answer(tmp_path):
    code = leaving_behind("until [ -e done ]; do sleep 0.05; done") + "print('Hi')"
    answer = ask(command(tmp_path, code))
    (tmp_path / "done").touch()
    assert answer.output == "Hi"


def test_a_failing_program_does_not_repeat_a_key(tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", KEY)
    for after in (0, 340):
        error = ask(command(tmp_path, f"sys.exit('Refused {KEY} ' + '.' * {after})")).error
        assert ("[key]" in error, KEY[-5:] in error) == (True, False)
    with callable_target(lambda case: {}[KEY]) as target:
        assert "KeyError: '[key]'" in ask(target).error


@pytest.mark.parametrize("reply", ["null", '""', "{}", "[]\n"])
def test_json_that_holds_nothing_is_no_answer(bot, tmp_path, reply):
    bot.respond = lambda _: reply
    assert "is empty" in ask(bot.target(output=None)).error
    assert "is empty" in ask(command(tmp_path, f"print({reply!r})")).error


def test_an_error_sent_as_a_success_is_an_answer_only_by_a_path_to_it(bot):
    bot.respond = lambda _: {"error": "Quota"}
    assert "is an error" in ask(bot.target(output=None)).error
    assert ask(bot.target(output="$")).output == '{"error": "Quota"}'
    assert ask(bot.target(output="$.error")).output == "Quota"
    for reply in ({"answer": "Sorry.", "error": {"code": 504}}, {"answer": {"error": "Quota"}}):
        bot.respond = lambda _, reply=reply: reply
        assert "is an error" in ask(bot.target()).error


@pytest.mark.parametrize(
    "error",
    [
        None,
        "",
        False,
        0,
        "0",
        "None",
        {"code": 0, "message": "Fine"},
        {"code": "0000", "message": "Fine"},
        {"code": None, "message": ""},
    ],
)
def test_an_error_field_may_say_that_there_is_none(bot, error):
    bot.respond = lambda _: {"error": error, "answer": "Hi"}
    assert ask(bot.target()).output == "Hi"
    assert json.loads(ask(bot.target(output=None)).output)["answer"] == "Hi"


CUT = {"choices": [{"text": "We", "finish_reason": "length"}]}


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        ("$.data.answer", {"data": {"answer": "Sorry", "error": "Boom"}}, "is an error"),
        ("$[0].answer", [{"answer": "Sorry", "error": {"message": "Boom"}}], "is an error"),
        ("$..text", {"choices": [{"text": "We", "finish_reason": "error"}]}, "is an error"),
        ("$.result.choices[0].text", {"result": CUT}, "cut short"),
        ("$.text", {"text": "We", "stopReason": "max_tokens"}, "cut short"),
        ("$.answer", {"answer": {"error": "A wrong verb", "fix": "He goes"}}, ""),
    ],
)
def test_whatever_holds_the_answer_may_tell_of_a_fault(bot, path, reply, cause):
    bot.respond = lambda _: json.dumps(reply)
    answer = ask(bot.target(output=path))
    assert (cause in answer.error, bool(answer.output)) == (True, not cause)


def test_a_program_may_report_an_error_or_half_a_reply(tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", KEY)
    for fault, cause in [
        ({"error": f"Bad key {KEY}"}, "reported an error: Bad key [key]"),
        ({"finish_reason": "length"}, "cut short"),
    ]:
        reply = {"output": "Sorry, I"} | fault
        with callable_target(lambda case, reply=reply: reply) as function:
            for target in (function, command(tmp_path, f"print(json.dumps({reply!r}))")):
                assert cause in ask(target).error


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("end", "whole", "cut"),
    [
        ('{"choices": [{"finish_reason": "END"}]}', "stop", "length"),
        ('{"candidates": [{"finishReason": "END"}]}', "STOP", "MAX_TOKENS"),
        ('{"stop_reason": "END"}', "end_turn", "max_tokens"),
        ('{"type": "message_delta", "delta": {"stop_reason": "END"}}', "end_turn", "max_tokens"),
        ('{"done": true, "done_reason": "END"}', "stop", "length"),
        ('{"object": "response", "status": "END"}', "completed", "incomplete"),
        ('{"type": "response.END"}', "completed", "incomplete"),
    ],
)
def test_a_reply_that_ran_out_of_tokens_is_no_answer(bot, stream, end, whole, cut):
    def ending_in(reason):
        said, last = {"answer": "We"}, json.loads(end.replace("END", reason))
        bot.respond = lambda _: events(said, last) if stream else said | last
        return ask(bot.target(stream=stream))

    assert ending_in(whole).output == "We"
    assert "cut short" in ending_in(cut).error


def test_lines_of_json_are_a_stream_by_their_content_type(bot):
    sent = '{"answer": "guar"}\n{"answer": "antee"}\n'
    bot.respond = lambda _: (200, sent, {"Content-Type": "application/x-ndjson"})
    assert ask(bot.target()).output == "guarantee"
    assert "as `output`" in ask(bot.target(output=None)).error
