"""Charts as inline SVG. Leather draws them, and the style sheet colours them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement, tostring

import leather  # type: ignore[import-untyped]
from markupsafe import Markup

_HEIGHT = 270
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 14, 20, 48
_COLOURS = 7


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    note: str = ""
    """Shown on hover."""
    label: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    look: str = "c0"
    """Its classes in the style sheet."""
    shape: Literal["line", "dots", "both"] = "both"


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[Series]
    x: str
    """What is counted along the bottom, so its ticks are whole numbers."""
    y: str

    @property
    def drawn(self) -> list[Series]:
        return [one for one in self.series if one.points]

    def svg(self, full_width: int) -> Markup:
        width, height = full_width - _LEFT - _RIGHT, _HEIGHT - _TOP - _BOTTOM
        points = [point for one in self.drawn for point in one.points]
        across, up = _scale([point.x for point in points]), _scale([point.y for point in points])
        label = f"{self.title}: {self.y} by {self.x}"
        root = Element("svg", {"viewBox": f"0 0 {full_width} {_HEIGHT}", "role": "img", "aria-label": label})
        SubElement(root, "text", {"class": "title", "transform": f"translate(10 {_TOP + height // 2}) rotate(-90)"})
        SubElement(root, "text", {"class": "title", "x": str(_LEFT + width // 2), "y": str(_HEIGHT - 6)})
        root[0].text, root[1].text = self.y, self.x
        plot = SubElement(root, "g", transform=f"translate({_LEFT} {_TOP})")
        x_ticks = [tick for tick in across.ticks() if tick == int(tick)]
        plot.append(leather.Axis(x_ticks, _tick).to_svg(width, height, across, "bottom"))
        plot.append(leather.Axis(None, _tick).to_svg(width, height, up, "left"))
        for one in self.drawn:
            group = SubElement(plot, "g", {"class": one.look})
            frame = width, height, across, up, leather.Series([(p.x, p.y) for p in one.points]), None
            if one.shape != "dots":
                group.append(leather.Line("currentColor").to_svg(*frame))
            if one.shape != "line":
                dots = leather.Dots("currentColor", 5 if one.shape == "dots" else 4).to_svg(*frame)
                group.append(dots)
                _annotate(group, dots, one.points, width)
        _shorten_numbers(root)
        return Markup(tostring(root, encoding="unicode"))


class Ruler:
    """A scale that the interval bars of one table share. It always shows zero."""

    def __init__(self, values: Iterable[float | None]) -> None:
        known = [0.0, *(value for value in values if value is not None and math.isfinite(value))]
        self._scale = _scale(known)
        self.ticks = [(self.at(tick), _tick(tick)) for tick in self._scale.ticks()]

    def at(self, value: float) -> str:
        return f"{self._scale.project(value, 6, 94):.1f}%"


def colour(number: int) -> str:
    return f"c{number % _COLOURS}"


def _scale(values: Sequence[float]) -> Any:
    low, high = math.floor(round(min(values), 6)), math.ceil(round(max(values), 6))
    if low == high:
        low, high = (low - 1, high) if high >= 100 else (low, high + 1)
    return leather.Linear(low, high)


def _tick(value: float, *_: int) -> str:
    number = float(value)
    return f"{number / 1000:g}k" if abs(number) >= 10_000 else f"{number:,g}".replace("-", "−")


def _annotate(group: Element, dots: Element, points: Sequence[Point], width: int) -> None:
    taken: list[tuple[float, float]] = []
    for dot, point in zip(dots, points, strict=True):
        SubElement(dot, "title").text = point.note
        if point.label:
            x, y = float(dot.attrib["cx"]), float(dot.attrib["cy"]) - 6
            while any(abs(x - other_x) < 80 and abs(y - other_y) < 13 for other_x, other_y in taken):
                y += 13
            taken.append((x, y))
            shift, anchor = (-9, "end") if x > 0.7 * width else (9, "start")
            place = {"x": str(x + shift), "y": str(y), "text-anchor": anchor, "class": "label"}
            SubElement(group, "text", place).text = point.label[:24]


def _shorten_numbers(root: Element) -> None:
    """Leather writes 28 digits, and fonts that the style sheet should choose."""
    for element in root.iter():
        for name, value in list(element.attrib.items()):
            if name in ("font-family", "font-size"):
                del element.attrib[name]
            elif name in ("x", "y", "x1", "x2", "y1", "y2", "cx", "cy", "d"):
                element.set(name, " ".join(w if w in ("M", "L") else f"{float(w):.1f}" for w in value.split()))
