from django import template

from rubrics_app.engine.figures import percent

from ..scorecard.figures import money, percent_span

register = template.Library()
register.filter(money)


@register.filter
def figure(value: float | None, name: str = "") -> str:
    """A share as a percentage, kappa as a number, and a dash where there is no figure."""
    if value is None or value == "":
        return "–"
    return f"{value:z.2f}" if name == "kappa" else percent(value)


@register.filter
def interval(ends: list[float] | None, name: str = "") -> str:
    if ends and name == "kappa":  # Spaced, since an end may have a minus sign.
        return " – ".join(figure(end, name) for end in ends)
    return percent_span(ends)
