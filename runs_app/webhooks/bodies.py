"""What a receiver is sent: JSON, or a message for a chat channel. Neither holds a case's text."""

import html
from typing import Any

import orjson
from django.conf import settings
from django.urls import reverse

from ..models import Delivery, Event, Webhook
from ..reports.masking import masked, pii_checks
from ..reports.plain_text import inert, shortened

# Receivers limit a body's size, and Slack cuts a long message.
MOST_REASONS = 20


def body_of(delivery: Delivery) -> bytes:
    data = _data(delivery)
    if delivery.webhook.format == Webhook.Format.SLACK:
        return orjson.dumps({"text": _chat_text(delivery, data), "unfurl_links": False})
    return orjson.dumps({"type": delivery.event, "timestamp": delivery.created, "data": data})


def _data(delivery: Delivery) -> dict[str, Any]:
    site = settings.PUBLIC_URL or delivery.webhook.site_url
    if delivery.run is None:
        return {"url": site + delivery.webhook.get_absolute_url()}
    checks = pii_checks(delivery.run.rubric)
    reasons = delivery.facts["reasons"]
    return delivery.facts | {
        "reasons": [each | {"text": masked(each["text"], checks)} for each in reasons][
            :MOST_REASONS
        ],
        "more_reasons": len(reasons[MOST_REASONS:]),
        "url": site + reverse("run", args=[delivery.run_id]),
    }


def _chat_text(delivery: Delivery, data: dict[str, Any]) -> str:
    if delivery.run_id is None:
        return f"This is a test from <{data['url']}|Rubric Oracle>."
    news = {
        Event.ENDED: "was cancelled" if data["state"] == "cancelled" else "has ended",
        Event.PAUSED: "has paused",
        Event.GATE_CHANGED: f"was {data['previous_gate']} before a review",
    }[Event(delivery.event)]
    run = f"<{data['url']}|Run {data['run']}>" + (f" {_code(data['name'])}" if data["name"] else "")
    lines = [f"*{data['gate']}*: {run} of {_code(data['rubric'])} {news}."]
    if sample := data.get("sample"):
        lines.append(f"It is of a sample: {sample['kept']:,} of {sample['rows']:,} rows.")
    for reason in data["reasons"]:
        lines.append("• " + _code(": ".join(filter(None, [reason["metric"], reason["text"]]))))
    if data["more_reasons"]:
        lines.append(f"• and {data['more_reasons']:,} more")
    if labels := [_code(f"{key}={value}") for key, value in sorted(data["labels"].items())]:
        lines.append(" ".join(labels))
    return "\n".join(lines)


def _code(text: str) -> str:
    """Users' text, in which no mention, link or formatting is live."""
    line = shortened(inert(text), 500).replace("`", "'")
    return f"`{html.escape(line, quote=False)}`"
