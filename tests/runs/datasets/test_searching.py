"""A search skips blocks of cases by their words, and must miss nothing by it."""

import sys
import unicodedata

import pytest

from runs_app.datasets import search, storing
from runs_app.datasets.cases import all_cases, find_page

from .files import imported, jsonl

pytestmark = pytest.mark.django_db

TEXTS = [
    "The Refund takes 30 days.",
    "환불은 API로 됩니다",
    unicodedata.normalize("NFD", "배송 Éclair"),
    'Say "100%"\tto C:\\new_folder\nor\0else',
    "Straße İzmir ΟΔΟΣ",
    "退款需要三十天\u3000です\xa0ね",
]


@pytest.fixture(autouse=True)
def blocks_that_straddle_batches(monkeypatch):
    monkeypatch.setattr(search, "BLOCK", 2)
    monkeypatch.setattr(storing, "BATCH_CASES", 3)


def found(dataset, text):
    return find_page(dataset.pk, dataset.cases.all(), text=text, limit=50).positions


def test_every_piece_of_a_text_finds_its_case():
    dataset = imported(jsonl(*({"output": text} for text in TEXTS)))
    for position, text in enumerate(TEXTS):
        for start in range(len(text)):
            for piece in text[start : start + 2], text[start:]:
                assert position in found(dataset, piece), piece


@pytest.mark.parametrize(
    ("text", "positions"),
    [
        ("rEFUND TAKES", [0]),
        ("takes refund", []),
        (unicodedata.normalize("NFD", "환불은 api"), [1]),
        ("배송 éCLAIR", [2]),
        ("STRASSE İZMIR οδος", [4]),
        ("r_fund", []),
    ],
)
def test_letter_case_and_composition_do_not_matter(text, positions):
    assert found(imported(jsonl(*({"output": each} for each in TEXTS))), text) == positions


def test_an_id_that_a_later_case_changed_is_found():
    dataset = imported(
        jsonl(*({"input": "Same", "context": text, "output": "A"} for text in TEXTS))
    )
    assert [found(dataset, case.id) for case in all_cases(dataset)] == [[n] for n in range(6)]


def test_only_blocks_with_every_word_are_read():
    dataset = imported(jsonl(*({"output": text} for text in TEXTS)))
    every = list(range(len(TEXTS)))
    assert search.not_ruled_out(dataset.pk, every, "days refund") == [0, 1]
    assert search.not_ruled_out(dataset.pk, every, "refund nowhere") == []


def test_a_phrase_is_found_across_any_space_and_across_passages():
    spaces = [each for each in map(chr, range(sys.maxunicode + 1)) if each.isspace()]
    spaced = [{"output": f'Say "one",{space}{space}Two 셋'} for space in spaces]
    passages = {"output": "x", "context": ['Say "one",', "", " two 셋"]}
    apart = {"input": 'Say "one",', "output": "two 셋"}
    dataset = imported(jsonl(*spaced, passages, apart))
    for phrase in ('"ONE", two', '"one", TWO 셋'):
        assert found(dataset, phrase) == list(range(len(spaces) + 1))


def test_every_word_of_a_long_phrase_counts():
    words = [f"w{number}" for number in range(search.MOST_CLUES + 2)]
    dataset = imported(jsonl({"output": " ".join(words[:-1])}, {"output": "\n".join(words)}))
    assert found(dataset, " ".join(words)) == [1]


def test_a_search_among_long_cases_stops_within_a_step_and_misses_none(monkeypatch):
    monkeypatch.setattr("runs_app.datasets.cases.SEARCH_SECONDS", -1)
    long = "so long " * 50_000
    dataset = imported(jsonl(*({"output": f"{long}{n} farewell"} for n in range(7))))
    pages, after = [], -1
    while after is not None:
        page, after = find_page(
            dataset.pk, dataset.cases.all(), text="farewell", after=after, limit=50
        )
        pages.append(page)
    assert pages == [[0, 1, 2], [3, 4, 5], [6]]
