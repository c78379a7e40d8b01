import pytest

from tests.support.bot import Bot

KEY = "bot-key-0123456789"
RUBRIC = {
    "name": "Support",
    "metrics": [
        {
            "key": "promises",
            "rules": [{"key": "banned", "if": {"check": "contains", "any_of": ["guarantee"]}}],
        }
    ],
}
QUESTIONS = [{"id": "refund", "input": "Refund?"}, {"id": "hours", "input": "언제 열어요?"}]


class SupportBot(Bot):
    """At /rash it makes a promise. It answers 500 to the questions in `broken`."""

    def __init__(self):
        super().__init__()
        self.asked, self.broken = [], set()

    def respond(self, heard):
        question = heard.body["question"]
        self.asked.append((question, heard.headers["Authorization"]))
        answer = "We guarantee it." if heard.path == "/rash" else f"About {question}"
        body = {"answer": answer, "sources": [{"text": "The policy."}]}
        return 500 if question in self.broken else 200, body, {}

    def target(self, name="support", path="/chat", **more):
        http = {"url": self.url + path, "body": {"question": "{{input}}"}, "output": "$.answer"}
        return {"name": name, "http": http | more}


@pytest.fixture
def support_bot():
    with SupportBot().serving() as server:
        yield server
