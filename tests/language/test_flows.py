"""What the diagram says of a model's equations."""

import pytest

from etascope import parse_model
from etascope.language.builder.menus import new_model
from etascope.language.builder.structures import Response, Structure, TargetBinding
from etascope.language.meaning.flows import ArrowKind, network_of

SIGNS = {
    ArrowKind.FLOW: ">",
    ArrowKind.LOSS: ">",
    ArrowKind.INPUT: ">",
    ArrowKind.TRANSIT: "transit>",
    ArrowKind.ON_INPUT: "~in ",
    ArrowKind.ON_LOSS: "~out ",
}


def arrows(text):
    return {f"{each.source}{SIGNS[each.link]}{each.target}" for each in network_of(parse_model(text)).arrows}


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("d/dt(a) = -(k10 + k12)*a + k21*b; d/dt(b) = k12*a - k21*b", "a>, a>b, b>a"),
        ("d/dt(a) = -q/v1*(a - b); d/dt(b) = q/v2*(a - b)", "a>b, b>a"),
        ("d/dt(a) = -ka*a; d/dt(b) = bio*ka*a - k*b", "a>, a>b, b>"),
        ("d/dt(a) = -ka*a; d/dt(b) = ka*a/v - cl/v*b", "a>b, b>"),
        ("d/dt(a) = -a; d/dt(b) = 0.25*a; d/dt(c) = 0.75*a", "a>b, a>c"),
        ("d/dt(a) = -k*a*(1 - i*c); d/dt(b) = k*a*(1 - i*c); d/dt(c) = -kc*c", "a>b, c~out a, c>"),
        ("d/dt(a) = -k*a; if (t > 2) { d/dt(b) = r } else { d/dt(b) = -kb*b }", "a>, >b, b>"),
        ("d/dt(a) = transit(3, 1) - k*a", "transit>a, a>"),
        (
            "ka = 1; cl = 2; v = 3; q = 4; vp = 5; cp = linCmt()",
            "depot>central, central>, central>peripheral1, peripheral1>central",
        ),
    ],
)
def test_flows_are_found_however_they_are_written(equations, expected):
    assert arrows(f"{equations}; y = 1") == set(expected.split(", "))


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("d/dt(a) = -cl*a/v; d/dt(e) = ke0*(a/v - e)", "a>, >e, a~in e, e>"),
        ("d/dt(a) = -0.1*a; d/dt(e) = 0.05*(a - e)", "a>, >e, a~in e, e>"),
        ("d/dt(a) = -k*a; d/dt(auc) = a/v", "a>, >auc, a~in auc"),
        ("d/dt(a) = -(k - slope*AGE)*a", "a>"),
        ("d/dt(a) = k*b - k*b; d/dt(b) = -k*b", "b>"),
        ("d/dt(a) = -k*a; d/dt(r) = kin - kout*r*(1 - imax*a/(1 + a))", "a>, >r, r>, a~out r"),
        ("d/dt(n) = r*n*(1 - n/cap)", ">n, n>"),
        ("d/dt(a) = -k*c; d/dt(b) = k*c; d/dt(c) = 0", "a>, >b, c~out a, c~in b"),
    ],
)
def test_what_moves_no_amount_is_not_a_flow(equations, expected):
    assert arrows(f"{equations}; y = 1") == set(expected.split(", "))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"metabolite": True}, "central>metabolite, metabolite>"),
        (
            {"binding": TargetBinding.FULL},
            "central>bound, bound>central, target>bound, bound>target, >target, target>, bound>",
        ),
        ({"binding": TargetBinding.QUASI_STEADY}, ">target, target>, central~out target, target~out central"),
        ({"response": Response.LESS_INPUT}, ">response, response>, central~in response"),
        ({"response": Response.MORE_LOSS}, ">response, response>, central~out response"),
        (
            {"response": Response.NEUTROPENIA},
            ">dividing, central~in dividing, ANC~in dividing, dividing>maturing1, maturing1>maturing2, "
            "maturing2>maturing3, maturing3>ANC, ANC>",
        ),
    ],
)
def test_the_usual_structures_have_their_textbook_arrows(parts, expected):
    assert arrows(new_model(Structure(oral=False, **parts))) == {"central>", *expected.split(", ")}


def test_arrows_carry_the_names_of_their_parameters():
    assert network_of(parse_model(new_model(Structure()))).sentences() == [
        "depot flows to central (ka).",
        "central is eliminated (CL).",
        "cp is read from central.",
    ]


def test_a_product_of_many_sums_is_not_multiplied_out():
    product = "*".join(f"(a + k{number})" for number in range(60))
    assert arrows(f"d/dt(a) = -{product}; y = a") == {"a>"}
