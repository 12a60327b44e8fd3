"""A compartment diagram as boxes, lines and words at their places. Points are complex numbers, y down."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.graph import ONE, ZERO
from etascope.figures.diagram_grid import Tie, place
from etascope.language.meaning.flows import Arrow, ArrowKind, Network, network_of
from etascope.language.model import Model
from etascope.project.document import Project
from etascope.project.edits.model import compartment_of, is_modelled

_BOX, _CELL, _ROW_BESIDE_BARS = 86 + 36j, 142 + 100j, 60
_STUB, _LETTER, _LINE_HEIGHT, _LONGEST_LABEL = 26, 6.2, 13, 14
_SPARE_LINES, _MOST_INFLUENCES = 20, 30
_ALONG = np.linspace(0, 1, 25)
# Where a short arrow may leave a box, in degrees clockwise from the right, best first.
_SIDES = {
    ArrowKind.LOSS: (90, 0, 50, 130, 180, -50, -130, -90, 25, 155),
    ArrowKind.INPUT: (180, -90, -130, -50, 0, 130, 50, 90),
    ArrowKind.TRANSIT: (-90, 180, -130, -50, 0, 130, 50, 90),
    None: (-90, 180, -130, -50, 130, 0, 50, 90),
}


class Stroke(Enum):
    FLOW = auto()
    DOSE = auto()
    INFLUENCE = auto()
    READING = auto()


@dataclass(frozen=True)
class Area:
    centre: complex
    size: complex

    def holds(self, points: Array, margin: float = 0) -> Array:
        offset = points - self.centre
        inside = (abs(offset.real) < self.size.real / 2 + margin) & (
            abs(offset.imag) < self.size.imag / 2 + margin
        )
        return np.asarray(inside)

    def meets(self, other: "Area") -> bool:
        return bool(Area(self.centre, self.size + other.size).holds(np.array(other.centre)))

    def edge(self, inside: complex, direction: complex) -> complex:
        """Where a ray from within leaves, with a little room to spare."""
        offset, half = inside - self.centre, self.size / 2 + (2 + 2j)
        parts = ((offset.real, direction.real, half.real), (offset.imag, direction.imag, half.imag))
        return inside + direction * min(
            (math.copysign(side, step) - at) / step for at, step, side in parts if step
        )


@dataclass(frozen=True)
class CompartmentBox:
    area: Area
    name: str
    outputs: tuple[str, ...] = ()  # Those that are read from it alone.
    is_compartment: bool = True


@dataclass(frozen=True, eq=False)
class DiagramLine:
    points: Array
    stroke: Stroke


@dataclass(frozen=True)
class Label:
    area: Area
    text: str
    stroke: Stroke


@dataclass(frozen=True, eq=False)
class Diagram:
    boxes: tuple[CompartmentBox, ...]
    lines: tuple[DiagramLine, ...]
    labels: tuple[Label, ...]
    bounds: Area
    description: str


def _curve(start: complex, control: complex, end: complex) -> Array:
    return np.asarray((1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * control + _ALONG**2 * end)


class _Sheet:
    """Takes lines and words one by one, and puts each where it meets the least."""

    def __init__(self, boxes: Sequence[CompartmentBox]) -> None:
        self.boxes = boxes
        self.lines: list[DiagramLine] = []
        self.labels: list[Label] = []
        self._ink: Array = np.empty(0, dtype=complex)
        self._centres = np.array([box.area.centre for box in boxes])
        self._halves = np.array([box.area.size / 2 for box in boxes])

    @property
    def areas(self) -> list[Area]:
        return [box.area for box in self.boxes] + [label.area for label in self.labels]

    def _in_boxes(self, points: Array, margin: float) -> int:
        offset = points[:, None] - self._centres
        inside = (abs(offset.real) < self._halves.real + margin) & (
            abs(offset.imag) < self._halves.imag + margin
        )
        return int(inside.sum())

    def _crowding(self, points: Array) -> int:
        reach = Area(complex(points.mean()), 2 * complex(np.ptp(points.real), np.ptp(points.imag)))
        near = self._ink[reach.holds(self._ink, 7)]
        return int((abs(points[:, None] - near) < 6).any(axis=1).sum())

    def _add(self, points: Array, stroke: Stroke) -> DiagramLine:
        self.lines.append(DiagramLine(points, stroke))
        self._ink = np.concatenate([self._ink, points])
        return self.lines[-1]

    def join(self, source: Area, target: Area, stroke: Stroke, *, beside: bool = False) -> DiagramLine:
        """Straight if the way is free. `beside` leaves room for the line that comes back."""
        start, end = source.centre, target.centre
        if source.size.imag > _BOX.imag >= target.size.imag:
            start = complex(start.real, end.imag)
        elif target.size.imag > _BOX.imag >= source.size.imag:
            end = complex(end.real, start.imag)
        elif source.size.imag > _BOX.imag:
            start, end = (each - 1j * (source.size.imag / 2 - 14) for each in (start, end))
        left = -1j * (end - start) / abs(end - start)
        start, end = start + 6 * beside * left, end + 6 * beside * left
        best: tuple[float, Array] | None = None
        for bend in (0, 45, -45, 90, -90, 150, -150, 220, -220):
            control = (start + end) / 2 + bend * left
            first = source.edge(start, control - start) if source.size else start
            last = target.edge(end, control - end) if target.size else end
            points = _curve(first, control if bend else (first + last) / 2, last)
            clashes = 10 * self._in_boxes(points[3:-3], 2) + max(self._crowding(points) - 3, 0)
            clashes += 5 * sum(bool(label.area.holds(points).any()) for label in self.labels)
            cost = clashes + abs(bend) / 45
            best = (cost, points) if best is None or cost < best[0] else best
            if not clashes:
                break
        assert best
        return self._add(best[1], stroke)

    def stub(
        self,
        box: Area,
        sides: Iterable[int],
        stroke: Stroke,
        text: str,
        actors: Sequence[Area],
        *,
        inward: bool,
    ) -> DiagramLine:
        """A short arrow to or from nowhere, with its words at the free end."""

        def candidate(degrees: int) -> tuple[Array, Area]:
            direction = cmath.rect(1, math.radians(degrees))
            near = box.edge(box.centre, direction)
            far = near + _STUB * direction
            words = Area(0, _size(text))
            return near + (far - near) * _ALONG, Area(far + words.edge(0, direction), words.size)

        def cost(option: tuple[Array, Area]) -> float:
            points, words = option
            touched = sum(label.area.holds(points, 2).any() for label in self.labels)
            # An end close to another box would read as a flow into it.
            close = self._in_boxes(points[-1:], 11)
            hidden = sum(
                box.holds(actor.centre + (points[12] - actor.centre) * _ALONG, 1).any() for actor in actors
            )
            facing = sum(
                words.holds(actor.centre + (points[12] - actor.centre) * _ALONG).any() for actor in actors
            )
            return float(
                self._crowding(points) + 10 * (touched + hidden + facing) + 40 * close + self._covered(words)
            )

        points, words = min(map(candidate, sides), key=cost)
        self.labels += [Label(words, text, stroke)] if text else []
        return self._add(points[::-1] if inward else points, stroke)

    def _covered(self, area: Area) -> int:
        others = self.areas if area.size.real else []
        return int(area.holds(self._ink, 1).sum()) + 20 * sum(map(area.meets, others))

    def name(self, line: DiagramLine, text: str) -> None:
        """Words beside a line. They are left out rather than written over something."""
        words = Area(0, _size(text))
        for index in (12, 8, 16) if text else ():
            along = complex(line.points[index + 1] - line.points[index - 1])
            for side in (-1j, 1j):
                area = Area(complex(line.points[index]) + words.edge(0, side * along), words.size)
                if not self._covered(area):
                    self.labels.append(Label(area, text, line.stroke))
                    return


def _size(text: str) -> complex:
    return complex(_LETTER * len(text) + (3 if text else 0), _LINE_HEIGHT)


def _caption(arrow: Arrow) -> str:
    text = ", ".join(arrow.rates)
    return "transit" if arrow.link is ArrowKind.TRANSIT else text if len(text) <= _LONGEST_LABEL else ""


def _boxes(network: Network, columns: int) -> dict[str, CompartmentBox]:
    shown, apart = defaultdict(list), {}
    for name, sources in network.outputs:
        if len(sources) == 1:
            shown[sources[0]].append(name)
        else:
            apart[_output_key(name)] = name, sources
    ties = [
        Tie(each.source, each.target, each.link is ArrowKind.FLOW)
        for each in network.arrows
        if each.source and each.target
    ]
    ties += [Tie(source, key, False) for key, (_, sources) in apart.items() for source in sources]
    grid = place([*network.compartments, *apart], ties, columns)
    rows = 1 + max(row for _, row in grid.cells.values())
    boxes = {}
    for key, (column, row) in grid.cells.items():
        area = Area(complex(column * _CELL.real, row * _CELL.imag), _BOX)
        if key in grid.bars:
            height = (rows + 0.5) * _ROW_BESIDE_BARS
            area = Area(
                complex(area.centre.real, (rows - 1.7) * _ROW_BESIDE_BARS / 2), complex(_BOX.real, height)
            )
        elif grid.bars:
            area = Area(complex(area.centre.real, row * _ROW_BESIDE_BARS), _BOX)
        boxes[key] = CompartmentBox(
            area, apart[key][0] if key in apart else key, tuple(shown[key]), key not in apart
        )
    return boxes


def _output_key(name: str) -> str:
    return f"output {name}"


def _drawable(network: Network) -> tuple[Network, str]:
    """Without what would only be a tangle, and a remark that says so."""
    most = 2 * len(network.compartments) + _SPARE_LINES
    between = [each.link for each in network.arrows if each.source and each.target]
    if len(between) <= most and len(between) - between.count(ArrowKind.FLOW) <= _MOST_INFLUENCES:
        return network, ""
    if between.count(ArrowKind.FLOW) > most:
        return replace(network, arrows=()), f"{len(network.arrows):,} arrows are too many to draw."
    kept = tuple(each for each in network.arrows if each.link not in (ArrowKind.ON_INPUT, ArrowKind.ON_LOSS))
    return replace(
        network, arrows=kept
    ), f"{len(network.arrows) - len(kept):,} influences are too many to draw."


@lru_cache(maxsize=8)
def lay_out(whole: Network, dosed: tuple[tuple[str, str], ...], columns: int) -> Diagram:
    network, remark = _drawable(whole)
    boxes = _boxes(network, columns)
    sheet = _Sheet(list(boxes.values()))
    flows = {(each.source, each.target): each for each in network.arrows if each.link is ArrowKind.FLOW}
    named = [
        (sheet.join(boxes[a].area, boxes[b].area, Stroke.FLOW, beside=(b, a) in flows), _caption(arrow))
        for (a, b), arrow in flows.items()
    ]
    for name, sources in network.outputs:
        for source in sources if len(sources) > 1 else ():
            sheet.join(boxes[source].area, boxes[_output_key(name)].area, Stroke.READING)
    ends = {(each.link, each.source or each.target): each for each in network.arrows if each.link in _SIDES}
    acting: dict[tuple[ArrowKind, str], list[Area]] = defaultdict(list)
    for each in (each for each in network.arrows if each.link in (ArrowKind.ON_INPUT, ArrowKind.ON_LOSS)):
        key = (ArrowKind.INPUT if each.link is ArrowKind.ON_INPUT else ArrowKind.LOSS, each.target)
        # With several ways out, the line goes to the box, for it may act on any of them.
        if key in ends and not (each.link is ArrowKind.ON_LOSS and any(a == each.target for a, _ in flows)):
            acting[key].append(boxes[each.source].area)
        else:
            sheet.join(boxes[each.source].area, boxes[each.target].area, Stroke.INFLUENCE)
    doses = dict(dosed)
    for (link, name), each in sorted(ends.items(), key=lambda item: item[0] not in acting):
        if link is ArrowKind.TRANSIT and name in doses:
            doses[name] = "dose, by transit"
            continue
        actors = acting.get((link, name), [])
        stub = sheet.stub(
            boxes[name].area,
            _SIDES[link],
            Stroke.FLOW,
            _caption(each),
            actors,
            inward=link is not ArrowKind.LOSS,
        )
        for actor in actors:
            sheet.join(actor, Area(complex(stub.points[8]), 2 + 2j), Stroke.INFLUENCE)
    for name, text in doses.items():
        sheet.stub(boxes[name].area, _SIDES[None], Stroke.DOSE, text, (), inward=True)
    for line, text in named:
        sheet.name(line, text)
    if remark:
        top = min(area.centre.imag - area.size.imag / 2 for area in sheet.areas) - _STUB - _LINE_HEIGHT
        sheet.labels.append(Label(Area(complex(_CELL.real, top), _size(remark)), remark, Stroke.INFLUENCE))
    corners = [area.centre + sign * area.size / 2 for area in sheet.areas for sign in (-1, 1)]
    points = np.concatenate([corners, *(line.points for line in sheet.lines)])
    low, high = complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())
    description = "\n".join([*(f"Doses enter {name}." for name in doses), *whole.sentences()])
    bounds = Area((low + high) / 2, high - low + (12 + 12j))
    return Diagram(tuple(sheet.boxes), tuple(sheet.lines), tuple(sheet.labels), bounds, description)


def diagram_of(project: Project, model: Model, columns: int) -> Diagram:
    """With a dose arrow for each compartment that the dosing table names."""
    kinds = defaultdict(set)
    for row in (row for regimen in project.regimens for row in regimen.doses):
        if row.amount.strip() or row.infusion.strip():
            kind = "zero-order" if is_modelled(row) else "infusion" if row.infusion.strip() else "dose"
            kinds[compartment_of(row, model)].add(kind)
    dosed = []
    for each in (each for each in model.compartments if each.name in kinds):
        words = [*kinds[each.name]] if len(kinds[each.name]) == 1 else ["doses"]
        words += (["lag"] if each.lag is not ZERO else []) + (
            ["F"] if each.bioavailability is not ONE else []
        )
        dosed.append((each.name, ", ".join(words)))
    return lay_out(network_of(model), tuple(dosed), columns)
