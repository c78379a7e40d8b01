"""What is stored is English, whoever caused it. This puts it into the reader's language."""

import re
from collections.abc import Sequence
from functools import cache
from gettext import translation

from django.conf import settings
from django.utils.translation import get_language, gettext

_PLACEHOLDER = re.compile(r"%\((\w+)\)[sdg]")
_SENTENCE = re.compile(r"([A-Z]|%\(url\)s).*\.")


def translate_stored(text: str, sentences: Sequence[str] = ()) -> str:
    """Translates the leading sentences that the catalogue has, or only those in `sentences`.

    What follows them, such as an endpoint's own words, stays as it is.
    """
    language = get_language()
    if not text or language in (None, settings.LANGUAGE_CODE):
        return text
    known, translated = sentences or _sentences(language), []
    while text and (first := _first_sentence(text, known)):
        sentence, text = first
        translated.append(sentence)
    return " ".join(filter(None, [*translated, text]))


def _first_sentence(text: str, known: Sequence[str]) -> tuple[str, str] | None:
    """Its translation, and the rest of the text."""
    for sentence in known:
        opening = sentence.partition("%")[0]
        if text.startswith(opening) and (found := _pattern(sentence).match(text)):
            values = dict(zip(_PLACEHOLDER.findall(sentence), found.groups(), strict=True))
            return _filled(gettext(sentence), values), text[found.end() :]
    return None


@cache
def _sentences(language: str) -> list[str]:
    """The longest first, since an entry may begin with another."""
    catalogue = translation("django", settings.LOCALE_PATHS[0], [language])
    messages = catalogue._catalog  # type: ignore[attr-defined]
    sentences = (each for each in messages if isinstance(each, str) and _SENTENCE.fullmatch(each))
    return sorted(sentences, key=len, reverse=True)


@cache
def _pattern(sentence: str) -> re.Pattern[str]:
    parts = _PLACEHOLDER.split(sentence)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (r"(\S+)" if name == "url" else "(.{1,300}?)" for name in parts[1::2])
    return re.compile("".join(parts) + r"(?: |\Z)")


def _filled(sentence: str, values: dict[str, str]) -> str:
    if "kinds" in values:  # Of personal data. Every other value is a number or someone's text.
        values["kinds"] = ", ".join(map(gettext, values["kinds"].split(", ")))
    return _PLACEHOLDER.sub(lambda placeholder: values[placeholder[1]], sentence)
