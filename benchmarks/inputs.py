"""Generated cases and rubrics. One case in five holds the marker that the scripted judge fails."""

import json
import random
from pathlib import Path

ENGLISH = [
    "Order {n} is reviewed within {k} working days.",
    "Open the account page and confirm the details shown for order {n}.",
    "A refund goes back to the card that paid for it, usually in {k} days.",
    "Keep the parcel's label until the return has been accepted.",
]
KOREAN = [
    "주문 {n}번은 영업일 기준 {k}일 안에 검토됩니다.",
    "계정 화면을 열고 주문 {n}번의 내용을 확인해 주세요.",
    "환불 금액은 보통 {k}일 안에 결제하신 카드로 돌아갑니다.",
    "반품이 접수될 때까지 운송장을 보관해 주세요.",
]

CHECKED = [
    {"key": "privacy", "rules": [{"key": "pii", "if": {"check": "pii"}}]},
    {
        "key": "wording",
        "rules": [
            {"key": "promise", "if": {"check": "contains", "any_of": ["guarantee", "무조건"]}}
        ],
    },
    {
        "key": "length",
        "rules": [{"key": "long", "if": {"check": "longer_than", "limit": 400, "unit": "words"}}],
    },
    {
        "key": "links",
        "rules": [{"key": "http", "if": {"check": "regex", "pattern": r"http://\S+"}}],
    },
    {
        "key": "markers",
        "rules": [{"key": "marker", "if": {"check": "contains", "any_of": ["[[fail]]"]}}],
    },
]


def judged(key: str, rules: int = 1) -> dict:
    question = "The output states {} fact number {} that the context does not support."
    return {
        "key": key,
        "sees": ["input", "context"],
        "rules": [{"key": f"rule-{n}", "if": question.format(key, n)} for n in range(rules)],
    }


def write_rubric(path: Path, metrics: list[dict]) -> Path:
    path.write_text(json.dumps({"name": path.stem, "metrics": metrics}))
    return path


def case(n: int, *, release: int = 0, sentences: int = 16, korean_share: float = 0.25) -> dict:
    """About 2 KB. A later release changes one output in a hundred."""
    chance = random.Random(n)
    is_korean = chance.random() < korean_share
    lines = KOREAN if is_korean else ENGLISH

    def text() -> str:
        return " ".join(chance.choice(lines).format(n=n, k=k + 1) for k in range(sentences))

    context, output = text(), text()
    if (n % 5 == 0) != (release > 0 and chance.random() < 0.01):
        output += " [[fail]]"
    if n % 97 == 0:
        output += f" We guarantee it; write to desk{n}@example.com."
    return {
        "id": f"case-{n}",
        "input": f"주문 {n}번은 어떻게 환불하나요?" if is_korean else f"How is order {n} refunded?",
        "context": context,
        "output": output,
        "tags": ["ko" if is_korean else "en", f"topic-{n % 12}"],
        "labels": {"accuracy": "FAIL" if (n % 5 == 0) != (n % 23 == 0) else "PASS"},
    }


def write_cases(path: Path, count: int, **shape: float) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            file.write(json.dumps(case(n, **shape), ensure_ascii=False) + "\n")
    return path
