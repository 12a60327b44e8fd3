from itertools import combinations

import pytest

from etascope import parse_model
from etascope.figures.diagram import Stroke, diagram_of
from etascope.formats.library.catalogue import EXAMPLES, shipped
from etascope.project.edits.model import project_for

ORGANS = range(22)
LARGE = {
    "chain": "d/dt(a0) = -k*a0\n" + "".join(f"d/dt(a{n}) = k*(a{n - 1} - a{n})\n" for n in range(1, 100)),
    "organs": f"d/dt(a0) = -q*a0 + {' + '.join(f'q{n}*o{n}' for n in ORGANS)}\n"
    f"d/dt(artery) = q*a0 - ({' + '.join(f'q{n}' for n in ORGANS)})*artery\n"
    + "".join(f"d/dt(o{n}) = q{n}*(artery - o{n}){' - cl*o3' * (n == 3)}\n" for n in ORGANS),
}
PROJECTS = {each.title: each.load for each in shipped() if each.kind != EXAMPLES}
PROJECTS |= {name: lambda text=text: project_for(text + "y = a0") for name, text in LARGE.items()}


def drawn(project, columns=4):
    return diagram_of(project, parse_model(project.model), columns)


@pytest.mark.parametrize("columns", [3, 5])
@pytest.mark.parametrize("title", PROJECTS)
def test_nothing_is_drawn_over_a_box_or_a_word(title, columns):
    diagram = drawn(PROJECTS[title](), columns)
    areas = [each.area for each in (*diagram.boxes, *diagram.labels)]
    assert not any(first.meets(second) for first, second in combinations(areas, 2))
    assert not any(area.holds(line.points, -1).any() for area in areas for line in diagram.lines)
    assert all(diagram.bounds.holds(line.points).all() for line in diagram.lines)


def test_the_dose_arrows_follow_the_dosing_table():
    project = PROJECTS["First-order absorption"]()
    assert "Doses enter depot." in drawn(project).description
    diagram = drawn(project.having(("regimens", 0, "doses", 0, "route"), "IV"))
    assert "Doses enter central." in diagram.description and "enter depot" not in diagram.description
    assert [line.stroke for line in diagram.lines].count(Stroke.DOSE) == 1


def test_a_model_without_compartments_shows_its_output():
    (box,) = drawn(project_for("y = 2*t")).boxes
    assert (box.name, box.is_compartment) == ("y", False)


def test_a_tangle_is_named_and_not_drawn():
    sums = ("+".join(f"k{j}_{i}*a{j} - k{i}_{j}*a{i}" for j in range(20) if j != i) for i in range(20))
    diagram = drawn(project_for("".join(f"d/dt(a{i}) = {each}\n" for i, each in enumerate(sums)) + "y = a0"))
    assert len(diagram.boxes) == 20 and [line.stroke for line in diagram.lines] == [Stroke.DOSE]
    assert diagram.labels[-1].text == "380 arrows are too many to draw."
