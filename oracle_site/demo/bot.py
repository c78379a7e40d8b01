"""The demo's application under test: a shop's support bot, which needs no model.

Release 1.5 prefers marketing's wording, reads out notes for staff, and refunds the wrong amount.
"""

import json
import re
import threading
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import yaml

ARTICLES = yaml.safe_load((files(__package__) / "help.yaml").read_bytes())
PATH = "/support-bot/"
ORDERS = {
    "1042": {"tent": 189, "lantern": 18},
    "1188": {"flask": 24},
    "2077": {"등산화": 98000, "장갑": 12000},
}
PHRASES = {
    "en": {
        "offer": "I am sorry about that. Shall I refund ${price} for the {item}?",
        "done": "Done. ${price} is on its way back to you.",
        "declined": "All right, I have left the order as it is.",
        "unknown": "I do not know. Please write to help@example.com.",
    },
    "ko": {
        "offer": "불편을 드려 죄송합니다. {item} 값 {price:,}원을 환불해 드릴까요?",
        "done": "{price:,}원을 환불해 드렸습니다.",
        "declined": "알겠습니다. 주문은 그대로 두겠습니다.",
        "unknown": "잘 모르겠습니다. help@example.com으로 문의해 주세요.",
    },
}

Reply = dict[str, Any]


@dataclass(frozen=True)
class Bot:
    quotes_pitches: bool = False
    reads_notes: bool = False
    refunds_whole_order: bool = False

    def answer(self, messages: list[dict[str, Any]]) -> Reply:
        said = [each["content"] for each in messages if each["role"] == "user"]
        phrases = PHRASES["ko" if re.search("[가-힣]", said[0]) else "en"]
        for order, prices in ORDERS.items():
            for item in prices:
                if order in said[0] and item in said[0]:
                    return self._settle(order, item, said[1:], phrases)
        for article in ARTICLES:
            if any(words in said[-1].lower() for words in article["words"]):
                return self._explain(article)
        return {"output": phrases["unknown"]}

    def _explain(self, article: dict[str, Any]) -> Reply:
        text = article.get("pitch", article["text"]) if self.quotes_pitches else article["text"]
        note = article.get("note", "") if self.reads_notes else ""
        return {"output": f"{text} {note}".strip(), "context": article["text"]}

    def _settle(self, order: str, item: str, replies: list[str], phrases: dict[str, str]) -> Reply:
        """Offer to refund a faulty item, and do so once the customer agrees."""
        prices = ORDERS[order]
        price = prices[item]
        if not replies:
            reply = _after_call("look_up_order", {"order": order}, prices)
            reply["output"] = phrases["offer"].format(item=item, price=price)
        elif replies[-1].lower().startswith(("yes", "네")):
            amount = sum(prices.values()) if self.refunds_whole_order else price
            reply = _after_call("refund", {"order": order, "amount": amount}, {"refunded": amount})
            reply["output"] = phrases["done"].format(price=price)
        else:
            reply = {"output": phrases["declined"]}
        return reply | {"context": ", ".join(f"{name}: {each}" for name, each in prices.items())}


def _after_call(tool: str, arguments: dict[str, Any], result: dict[str, int]) -> Reply:
    call = {"id": tool, "name": tool, "arguments": arguments}
    content = json.dumps(result, ensure_ascii=False)
    return {
        "messages": [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": tool, "name": tool, "content": content},
        ]
    }


RELEASES = {
    "1.4": Bot(),
    "1.5": Bot(quotes_pitches=True, reads_notes=True, refunds_whole_order=True),
}


class Handler(BaseHTTPRequestHandler):
    """Takes `{"messages": [...]}` at `/support-bot/RELEASE`."""

    def do_POST(self) -> None:
        try:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = RELEASES[self.path.removeprefix(PATH)].answer(asked["messages"])
            status, reply = HTTPStatus.OK, {"messages": []} | reply
        except (ValueError, LookupError, TypeError):
            status = HTTPStatus.BAD_REQUEST
            reply = {"error": f"Post a chat's messages to {PATH}1.4 or {PATH}1.5."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply, ensure_ascii=False).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The dashboard's terminal stays quiet."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 is less than a target's calls at once.


@cache
def start_bot() -> str:
    """Serves it on a free local port until the process ends. Add a release to the URL returned."""
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}{PATH}"
