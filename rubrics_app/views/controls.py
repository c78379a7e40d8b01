"""A node's fields as the editor's template draws them."""

from dataclasses import dataclass, field
from typing import Any

from django import forms

from ..drafts.forms import field_of, shown, stamp
from ..drafts.tree import Node

# Changing one of these changes which other fields there are.
_RESHAPING = {"mode", "kind", "scored", "sees", "against"}
_WIDGETS: list[tuple[type[forms.Widget], str]] = [
    (forms.CheckboxSelectMultiple, "ticks"),
    (forms.CheckboxInput, "checkbox"),
    (forms.Select, "select"),
    (forms.Textarea, "textarea"),
    (forms.NumberInput, "numeric"),
]


@dataclass(slots=True)
class Control:
    id: str
    name: str
    widget: str
    label: str
    help_text: str
    value: Any
    stamp: str
    reshapes: bool
    placeholder: str = ""
    choices: list[tuple[str, str, bool]] = field(default_factory=list)


def control_id(node: Node, name: str) -> str:
    return f"{node.id}-{name}"


def control(
    node: Node, name: str, *, placeholder: str = "", choices: dict[str, Any] | None = None
) -> Control:
    declared = field_of(node, name)
    assert declared is not None
    widget = next((kind for base, kind in _WIDGETS if isinstance(declared.widget, base)), "line")
    value = shown(node, name)
    made = Control(
        id=control_id(node, name),
        name=name,
        widget=widget,
        label=str(declared.label),
        help_text=str(declared.help_text),
        value=value,
        stamp=stamp(node, name),
        reshapes=name in _RESHAPING,
        placeholder=placeholder,
    )
    if widget in ("select", "ticks"):
        chosen = value if widget == "ticks" else [value]
        labels = choices or dict(getattr(declared, "choices", []))
        labels = labels | {each: each for each in chosen if each not in labels}
        made.choices = [(each, str(label), each in chosen) for each, label in labels.items()]
    return made
