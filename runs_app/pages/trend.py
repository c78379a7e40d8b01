"""A metric over a rubric's runs, laid out for an SVG. Coordinates are percentages of the plot."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.figures import chance, duration, money, number, percent, percent_span, span
from rubrics_app.engine.scoring.gate import Level
from rubrics_app.engine.scoring.tally import Range, Tally

from ..comparison.findings import judge_change, rubric_change
from ..models import Run

_LEVELS = ("block", "warn")


class TrendFigure(NamedTuple):
    """One run's figure for one metric."""

    place: int
    run: Run
    figure: Range
    level: Level | None
    """None for a figure that no gate reads."""
    limits: dict[str, float]


class Point(NamedTuple):
    x: str
    y: str
    best_y: str
    level: str
    url: str
    title: str


class Marker(NamedTuple):
    x: str
    number: int
    before: Run
    run: Run
    rubric: str
    judge: str


def _x(place: float, runs: int) -> str:
    return f"{100 * (place + 0.5) / runs:.2f}"


class Chart:
    def __init__(
        self, key: str, tag: str, condition: str, readings: list[TrendFigure], runs: int
    ) -> None:
        self.key, self.tag, self.readings, self._runs = key, tag, readings, runs
        self._is_rate = condition == "pass_rate_below"
        kinds: dict[str, tuple[str, Callable[..., str]]] = {
            "pass_rate_below": (_("pass rate"), percent),
            "significant_drop": (_("p of the drop"), chance),
        }
        self._is_share = condition in kinds
        self.what, self._show = kinds.get(condition, (_("mean score"), number))

    @cached_property
    def _axis(self) -> tuple[Fraction, Fraction]:
        """Round ends that hold every figure and threshold, and never a sliver of the scale."""
        step = Fraction(1, 10) if self._is_share else Fraction(1)
        values = [end for reading in self.readings for end in reading.figure]
        values += [Fraction(str(v)) for each in self.readings for v in each.limits.values()]
        low, high = floor(min(values) / step) * step, ceil(max(values) / step) * step
        if low < high:
            return low, high
        return (low - step, high) if low else (low, high + step)

    def _y(self, value: float | Fraction) -> str:
        low, high = map(float, self._axis)
        return f"{100 * (high - float(value)) / (high - low):.2f}"

    @property
    def ticks(self) -> list[tuple[str, str]]:
        low, high = self._axis
        return [(self._y(value), self._show(value)) for value in (low, (low + high) / 2, high)]

    @cached_property
    def points(self) -> list[Point]:
        return [
            Point(
                _x(place, self._runs),
                self._y(figure.worst),
                self._y(figure.best),
                level.lower() if level else "figure",
                run.get_absolute_url(),
                f"{run}: {self._range(figure)}" + (f", {level}" if level else ""),
            )
            for place, run, figure, level, _limits in self.readings
        ]

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)

    @property
    def thresholds(self) -> list[tuple[str, str]]:
        """A path for each level. Each run has the stretch that it was held to."""
        return [(level, path) for level in _LEVELS if (path := "".join(self._stretches(level)))]

    def _stretches(self, level: str) -> Iterator[str]:
        reached = None
        for place, *_rest, limits in self.readings:
            if level in limits:
                if reached != (place, limits[level]):
                    yield f"M{_x(place - 0.5, self._runs)} {self._y(limits[level])}"
                yield f"H{_x(place + 0.5, self._runs)}"
                reached = (place + 1, limits[level])

    @property
    def latest(self) -> str:
        return self._range(self.readings[-1].figure)

    @property
    def latest_limits(self) -> list[tuple[str, str]]:
        return [(level, self._show(limit)) for level, limit in self.readings[-1].limits.items()]

    def _range(self, figure: Range) -> str:
        return percent_span(figure) if self._is_rate else span(figure, self._show)


class FigureChart(Chart):
    """A figure of the application under test."""

    def __init__(
        self,
        key: str,
        what: str,
        show: Callable[[float], str],
        readings: list[TrendFigure],
        runs: int,
    ) -> None:
        super().__init__(key, "", "", readings, runs)
        self.what, self._show = what, lambda value: show(float(value))
        self._is_duration = show is duration

    @cached_property
    def _axis(self) -> tuple[Fraction, Fraction]:
        """From zero, so that noise looks small, to a round end whose half is shown exactly."""
        largest = max(reading.figure.best for reading in self.readings) or 1
        step = 2 * Fraction(10) ** floor(log10(largest))
        if self._is_duration:  # Shown in whole milliseconds.
            step = max(step, Fraction(2))
        return Fraction(0), ceil(largest / step) * step

    def _range(self, figure: Range) -> str:
        return self._show(figure.best)


def figure_charts_of(runs: Sequence[Run]) -> list[Chart]:
    """Tokens and cost are for each answer, so that runs of any size can be compared."""

    def chart(key: str, what: str, show: Callable[[float], str], *names: str) -> FigureChart:
        readings = []
        for place, run in enumerate(runs):
            figures = run.figures or {}
            if amounts := [figures[name] for name in names if figures.get(name) is not None]:
                value = Fraction(str(sum(amounts))) / (
                    1 if show is duration else figures["answers"]
                )
                readings.append(TrendFigure(place, run, Range(value, value), None, {}))
        return FigureChart(key, what, show, readings, len(runs))

    charts = [
        chart(_("Latency"), _("median"), duration, "median_ms"),
        chart(_("Latency"), _("95th percentile"), duration, "p95_ms"),
        chart(_("Tokens"), _("for each answer"), number, "prompt_tokens", "completion_tokens"),
        chart(_("Cost"), _("for each answer"), money, "cost"),
    ]
    return [each for each in charts if each.readings]


def charts_of(runs: Sequence[Run], keys: Sequence[str]) -> list[Chart]:
    """`runs` go from the oldest to the newest. A tag that the gate names has its own charts."""
    readings: dict[tuple[str, str, str], list[TrendFigure]] = {}
    for place, run in enumerate(runs):
        gate_result = run.gate_result()
        for tally in (part for each in run.tallies for part in each.parts):
            if (key := tally.metric.key) not in keys:
                continue
            level = gate_result.on(key, tally.tag).level
            if tally.pending and level is not Level.BLOCK:
                level = Level.INCONCLUSIVE
            levels = tally.conditions.by_level.items()
            for name in _charted(tally):
                limits = {lv: each.limits[name] for lv, each in levels if name in each.limits}
                if figure := tally.figure(name):
                    reading = TrendFigure(place, run, figure, level, limits)
                    readings.setdefault((key, tally.tag, name), []).append(reading)
    in_order = sorted(readings, key=lambda chart: (keys.index(chart[0]), chart[1]))
    return [Chart(*chart, readings[chart], len(runs)) for chart in in_order]


def _charted(tally: Tally) -> Iterator[str]:
    """The conditions whose figures are drawn."""
    yield "pass_rate_below"
    if tally.metric.is_scored:
        yield "mean_score_below"
    if tally.tests_the_drop:
        yield "significant_drop"


def markers_of(runs: Sequence[Run]) -> list[Marker]:
    """Between each two runs where the rubric or the judge changed."""
    markers: list[Marker] = []
    for place, (before, run) in enumerate(pairwise(runs)):
        changes = rubric_change(before, run), judge_change(before, run)
        if any(changes):
            x = _x(place + 0.5, len(runs))
            markers.append(Marker(x, len(markers) + 1, before, run, *changes))
    return markers
