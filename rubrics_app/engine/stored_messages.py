"""Messages that are stored as a code and its parameters, and worded when they are read."""

from collections.abc import Callable
from typing import Any

from .translation import gettext, gettext_noop

MessageData = str | dict[str, Any] | list[Any]
"""Text that is shown as it is, a code with its parameters, or several of these in a row."""


class StoredMessage(str):
    """As a string it is the English. Slicing or formatting it gives plain, untranslatable text."""

    data: MessageData


def stored_message(code: str, **parameters: str | float) -> str:
    """A parameter may itself be a stored message."""
    return from_data({"code": code} | {name: as_data(value) for name, value in parameters.items()})


def joined(*parts: str, separator: str = " ") -> str:
    """Messages and plain text as one message. Empty parts are left out."""
    data = [each for part in parts if part for each in (separator, as_data(part))][1:]
    return from_data(data[0] if len(data) == 1 else data or "")


def translated(text: str) -> str:
    """In the reader's language. Plain text, such as a person's note, stays as it is."""
    return _worded(text.data, gettext) if isinstance(text, StoredMessage) else text


def as_data(value: Any) -> Any:
    return value.data if isinstance(value, StoredMessage) else value


def from_data(data: MessageData) -> str:
    if isinstance(data, str):
        return data
    message = StoredMessage(_worded(data, str))
    message.data = data
    return message


def _worded(data: Any, translate: Callable[[str], str]) -> Any:
    if isinstance(data, list):
        return "".join(_worded(part, translate) for part in data)
    if isinstance(data, dict):
        parameters = {name: _worded(value, translate) for name, value in data.items()}
        return translate(WORDING[data["code"]]) % parameters
    return data


class MessageError(Exception):
    """Given a stored message, it reads in the reader's language, and `message_of` keeps it."""

    def __str__(self) -> str:
        return translated(message_of(self))


def message_of(error: Exception) -> str:
    """What to store, or to hand on to another error."""
    if isinstance(error, MessageError):
        is_stored = error.args and isinstance(error.args[0], StoredMessage)
        return error.args[0] if is_stored else Exception.__str__(error)
    return str(error)


# Reword freely. Databases hold the codes, so never remove one or give it another parameter.
WORDING = {
    # Why a call failed
    "not_a_completion": gettext_noop("%(url)s answered, but not with a chat completion."),
    "try_v1": gettext_noop("Most base URLs end in /v1: try %(url)s/v1."),
    "web_page": gettext_noop("a web page"),
    "reply_too_large": gettext_noop("The reply is over %(limit)d bytes, so it was not read."),
    "no_connection": gettext_noop(
        "Could not connect to %(url)s. Check the URL, and that the server is up."
    ),
    "connection_lost": gettext_noop("The connection to %(url)s failed during the call."),
    "untrusted_certificate": gettext_noop(
        "The certificate of %(url)s is not trusted. SSL_CERT_FILE can name its authority."
    ),
    "unreadable_certificates": gettext_noop(
        "SSL_CERT_FILE names %(path)s, which is not a readable file of certificates."
    ),
    "bad_proxy": gettext_noop("%(variable)s must look like http://proxy.example.com:3128."),
    "no_proxy_connection": gettext_noop("Could not connect to the proxy %(url)s."),
    "proxy_needs_login": gettext_noop("The proxy %(url)s needs a valid user name and password."),
    "proxy_refused": gettext_noop("The proxy %(url)s would not connect to the endpoint."),
    "timed_out": gettext_noop("The call timed out after %(seconds)g seconds."),
    "credit_held": gettext_noop("The account's credit is held by calls in flight."),
    "no_credit": gettext_noop("The account is out of credit, or over its spending limit."),
    "no_quota": gettext_noop("The endpoint's quota is used up and will not lift soon."),
    "rate_limited": gettext_noop("The endpoint is limiting the rate of calls."),
    "unknown_model": gettext_noop("The endpoint does not know the model “%(model)s”."),
    "redirected": gettext_noop("%(url)s redirects, and a key never follows a redirect."),
    "no_such_api": gettext_noop(
        "%(url)s has no such API or model. Check the base URL and the model."
    ),
    "case_refused": gettext_noop("The endpoint refused this case."),
    "access_denied": gettext_noop("The endpoint denied access. Check what the key may use."),
    "request_refused": gettext_noop("The endpoint refused the request."),
    "endpoint_failed": gettext_noop("The endpoint failed."),
    "endpoint_down": gettext_noop("The endpoint has been down for %(seconds)d seconds."),
    "prompt_too_large": gettext_noop(
        "The prompt is about %(tokens)d tokens, over this judge's largest prompt of %(limit)d."
    ),
    "prompt_cut": gettext_noop(
        "The endpoint read %(reported)d tokens of a prompt of about %(tokens)d, so it probably "
        "cut the text. Raise the model's context length."
    ),
    # A judge's key and headers
    "key_refused": gettext_noop("The endpoint refused the key."),
    "key_needed": gettext_noop("The endpoint needs a key, and none was given."),
    "key_not_ascii": gettext_noop("A key is one word of ASCII characters. Check what was pasted."),
    "key_for_other_url": gettext_noop(
        "OPENAI_API_KEY is for another URL here. Set OPENAI_BASE_URL to %(url)s."
    ),
    "key_unreadable": gettext_noop(
        "The key of the judge “%(name)s” was stored under another secret key and cannot be "
        "read. Enter it again."
    ),
    "key_not_set": gettext_noop(
        "The variable %(name)s, which should hold the judge's key, is not set."
    ),
    "key_given_twice": gettext_noop(
        "The key is sent as Authorization. Give a key or that header, not both."
    ),
    "not_a_variable": gettext_noop(
        "Give the name of the key's variable, such as JUDGE_KEY, not the key."
    ),
    "variable_is_setting": gettext_noop(
        "RUBRIC_ORACLE_ variables are settings, and are never sent as a key."
    ),
    "variable_guarded": gettext_noop(
        "This run's judge is not a stored one, and only an administrator may send it the "
        "server's %(variable)s. Start a new run with a stored judge."
    ),
    "header_unreadable": gettext_noop(
        "The header %(name)s was stored under another secret key and cannot be read. Give it again."
    ),
    "header_not_set": gettext_noop(
        "The variable %(variable)s, which should hold the header %(name)s, is not set."
    ),
    "header_not_ascii": gettext_noop(
        "The header %(name)s needs a value: one line of ASCII characters."
    ),
    "judge_moved": gettext_noop(
        "The judge “%(name)s” has been deleted or moved to another URL, so it has no key for "
        "this one. Launch a new run."
    ),
    "judge_changed": gettext_noop(
        "The judge “%(name)s” has been changed, but this run keeps its old settings, so that "
        "all its verdicts come from one judge. Use Run again for the new ones."
    ),
    # Why a target gave no answer
    "target_failed": gettext_noop("The target gave no answer."),
    "target_not_asked": gettext_noop("The run ended before it was asked."),
    "target_awaited": gettext_noop("It waits for its caller to send the target's answers."),
    "target_turn": gettext_noop("Turn %(number)d:"),
    "target_status": gettext_noop("It replied with HTTP %(status)d."),
    "target_not_text": gettext_noop("Its reply is not text in the encoding %(encoding)s."),
    "target_printed_more": gettext_noop(
        "It printed other text beside its JSON object. Send logs to standard error."
    ),
    "target_not_json": gettext_noop("Its reply is not JSON."),
    "target_not_a_completion": gettext_noop("Its reply is not a chat completion."),
    "target_too_deep": gettext_noop("Its reply is nested too deeply."),
    "target_lacks_path": gettext_noop("Its reply has nothing at `%(path)s`."),
    "target_misses_call": gettext_noop(
        "Its reply has nothing at `%(path)s`, but has a tool call at `%(place)s`."
    ),
    "target_unread_call": gettext_noop(
        "Its reply has a tool call at `%(place)s`, which would go untested. Give the place of its "
        "calls as `tool_calls`."
    ),
    "target_needs_path": gettext_noop(
        "Its events are JSON objects. Give the place of their text as `output`, such as `$.delta`."
    ),
    "target_gave_error": gettext_noop(
        "Its reply is an error. To test such a reply as the answer, give `output: $`."
    ),
    "target_said_nothing": gettext_noop("Its reply is empty."),
    "target_stream_failed": gettext_noop("Its stream ended in an error: %(reason)s"),
    "target_stream_broken": gettext_noop("Its stream is cut off or unreadable at: %(reason)s"),
    "target_stream_unfinished": gettext_noop("Its stream stopped before the event that ends it."),
    "target_cut_short": gettext_noop(
        "Its reply says that it was cut short, as by a limit on tokens. Raise that limit."
    ),
    "target_reported": gettext_noop("It reported an error: %(reason)s"),
    "target_filtered": gettext_noop("Its provider's content filter withheld the reply."),
    "target_no_reply": gettext_noop("Its `messages` hold no reply to the question."),
    "target_no_output": gettext_noop("It must give text, or an object with `output`."),
    "target_bad_messages": gettext_noop("Its `messages` must be a list, each with a role."),
    "target_unknown_role": gettext_noop(
        "In its `messages`, “%(role)s” speaks after the assistant. Give that turn a known role."
    ),
    "target_bad_calls": gettext_noop("Each of its `tool_calls` must have a name."),
    "target_bad_header": gettext_noop("This case's text cannot stand in the header %(name)s."),
    "target_too_large": gettext_noop("With its answer, the case is over %(limit)d MB."),
    "target_exited": gettext_noop("The command ended with status %(status)d."),
    "target_raised": gettext_noop("The function raised %(reason)s"),
    "target_is_given": gettext_noop("(It is given the case as a dict of: %(names)s.)"),
    "target_not_started": gettext_noop("It could not be started: %(reason)s"),
    "target_function_gone": gettext_noop("Its function belongs to the program that began the run."),
    # Why a run paused
    "target_down": gettext_noop("The target “%(name)s” failed %(count)d cases in a row."),
    "target_is_local": gettext_noop(
        "The target “%(name)s” is not a stored one, so only the command that gave it may call it."
    ),
    "interrupted": gettext_noop("It was interrupted."),
    "budget_spent": gettext_noop("The budget of %(amount)g is spent."),
    "budget_without_tokens": gettext_noop(
        "The endpoint reports no tokens, so no budget can be kept."
    ),
    "run_without_budget": gettext_noop(
        "Start a new run without one, or with a judge that reports them."
    ),
    "internal_error": gettext_noop(
        "An internal error (%(kind)s) stopped the run. The log has the details."
    ),
    # What a check found
    "blank_field": gettext_noop("The field `%(field)s` is blank."),
    "path_unreadable": gettext_noop("The output is not JSON that the path can be read from."),
    "path_selects_nothing": gettext_noop("The path selects nothing."),
    "path_misspelt": gettext_noop("It names “%(name)s” where the output has “%(word)s”."),
    "path_lacks_value": gettext_noop("The path should also select `%(value)s`."),
    "not_json": gettext_noop("The output is not JSON."),
    "json_repeats_key": gettext_noop("The key “%(key)s” is given twice."),
    "not_json_at": gettext_noop("Not JSON at line %(line)s, column %(column)s: %(reason)s."),
    "json_in_fence": gettext_noop("A code fence is not JSON."),
    "json_too_deep": gettext_noop("The JSON is nested more than %(limit)s levels deep."),
    "json_invalid": gettext_noop("The JSON is not valid under the schema."),
    "json_lacks": gettext_noop("The JSON lacks `%(place)s`."),
    "json_has_extra": gettext_noop("The JSON should not have `%(place)s`."),
    "json_differs": gettext_noop("The value at `%(place)s` should be `%(value)s`."),
    "schema_accepts_all": gettext_noop(
        "This schema would accept any JSON, since it has no keyword such as `type`."
    ),
    "schema_misspelt": gettext_noop(
        "A schema has no keyword `%(key)s`, so it would be ignored. Did you mean `%(meant)s`?"
    ),
    "schema_reference": gettext_noop(
        "A reference must point inside the schema; nothing is fetched. %(reason)s"
    ),
    "schema_pattern": gettext_noop(
        "A pattern must be sound, with no lookaround or back-references: %(reason)s"
    ),
    "not_a_schema": gettext_noop("This is not a JSON Schema: %(reason)s"),
    "number": gettext_noop("The number is %(number)s."),
    "not_a_number": gettext_noop("A value that the path selects is not a number."),
    "no_words": gettext_noop("The output has no words."),
    "other_language": gettext_noop("It is in `%(written)s`, not `%(wanted)s`."),
    "over_one_character": gettext_noop("The output is longer than one character."),
    "over_one_word": gettext_noop("The output is longer than one word."),
    "over_one_sentence": gettext_noop("The output is longer than one sentence."),
    "over_one_line": gettext_noop("The output is longer than one line."),
    "over_characters": gettext_noop("The output is longer than %(limit)s characters."),
    "over_words": gettext_noop("The output is longer than %(limit)s words."),
    "over_sentences": gettext_noop("The output is longer than %(limit)s sentences."),
    "over_lines": gettext_noop("The output is longer than %(limit)s lines."),
    "no_python": gettext_noop("The output holds no Python code."),
    "python_too_long": gettext_noop("The code is longer than the limit of %(limit)s characters."),
    "python_too_deep": gettext_noop("The code is nested too deeply."),
    "python_nul": gettext_noop("The code holds a NUL character."),
    "python_syntax": gettext_noop("Line %(line)s of the code does not compile: %(reason)s."),
    "python_undefined": gettext_noop("Undefined: %(names)s."),
    "no_reply": gettext_noop("The assistant wrote no reply."),
    "not_calls": gettext_noop("What is compared is not a list of tool calls."),
    "call_missing": gettext_noop("The call `%(name)s(%(value)s)` is missing."),
    "call_extra": gettext_noop("The call of `%(name)s` is extra."),
    "call_order": gettext_noop(
        "The calls are out of order: this `%(name)s` comes where `%(other)s` was expected."
    ),
    "arguments_not_json": gettext_noop("The arguments of `%(name)s` are not a JSON object."),
    "argument_missing": gettext_noop("The call of `%(name)s` lacks `%(place)s`."),
    "argument_extra": gettext_noop("The call of `%(name)s` should not have `%(place)s`."),
    "argument_differs": gettext_noop(
        "In the call of `%(name)s`, `%(place)s` should be `%(value)s`."
    ),
    "more_call_faults": gettext_noop("More differences: %(count)s."),
    "function_not_local": gettext_noop(
        "A `function` check runs only from a rubric file in a local `run`, or from Python. "
        "A server never takes one, and neither does `resume`."
    ),
    "function_not_loaded": gettext_noop("The function `%(ref)s` cannot be loaded: %(reason)s"),
    "function_failed": gettext_noop("The function `%(ref)s` failed (%(reason)s)."),
    "function_timed_out": gettext_noop(
        "The function `%(ref)s` did not return within %(seconds)g seconds, its check's `timeout`."
    ),
    "function_given_up": gettext_noop(
        "The function `%(ref)s` was not called, since it had timed out %(count)d times in a row."
    ),
    "pii_found": gettext_noop("Found: %(kinds)s."),
    "pii_email": gettext_noop("email address"),
    "pii_phone": gettext_noop("phone number"),
    "pii_card": gettext_noop("payment card"),
    "pii_rrn": gettext_noop("Korean resident number"),
    "pii_ssn": gettext_noop("US Social Security number"),
    "pii_api_key": gettext_noop("API key"),
    # A version's note
    "copied": gettext_noop("Copied from “%(name)s”, version %(number)d."),
    "from_starter": gettext_noop("From the starter “%(name)s”."),
}
