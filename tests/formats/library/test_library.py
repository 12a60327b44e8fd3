"""Each model of the library against its equations, written out again here and solved by scipy."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize, special, stats
from scipy.integrate import solve_ivp

from etascope import EtascopeError, parse_model, simulate
from etascope.formats.library.catalogue import (
    DRUGS,
    EXAMPLES,
    OWN,
    add_own_model,
    own_models,
    search,
    shipped,
)
from etascope.project.checks import study_of
from etascope.project.document import CovariateRow, RegimenEntry, StepRow, StoredTable, ValueRow
from etascope.project.provenance import facts
from etascope.project.study import SubjectSample
from support import assert_within_peak, dose, samples, table

ENTRIES = {each.title: each for each in shipped()}
MODELS = [title for title, each in ENTRIES.items() if each.kind != EXAMPLES]


def integrate(slopes, start, times, doses=(0,), amount=500, length=0):
    """Doses go to the first state, at once or over `length`."""
    edges = sorted({0, *doses, *(time + length for time in doses), times[-1]})
    state, found = np.array(start, dtype=float), np.empty((len(start), len(times)))
    first = np.eye(len(start))[0]
    for begin, end in pairwise(edges):
        state = state + first * amount * (begin in doses and not length)
        rate = first * sum(amount / length for time in doses if time <= begin < time + length)
        piece = solve_ivp(
            lambda t, y, rate=rate: slopes(t, *y) + rate,
            (begin, end),
            state,
            "LSODA",
            dense_output=True,
            rtol=1e-8,
            atol=1e-10,
        )
        if (inside := (times >= begin) & (times <= end)).any():
            found[:, inside] = piece.sol(times[inside])
        state = piece.y[:, -1]
    return found


def bolus(t):
    return 500 / 40 * np.exp(-t / 8)


def oral(t, amount=500, ka=1, cl=5, v=40):
    t = np.maximum(t, 0)
    return amount / v * ka / (ka - cl / v) * (np.exp(-cl / v * t) - np.exp(-ka * t))


def infused(t, length, k=1 / 8):
    return 500 / length / (40 * k) * (np.exp(-k * np.maximum(t - length, 0)) - np.exp(-k * np.maximum(t, 0)))


def mammillary(t, cl, v, q, vp, q2=0, vp2=1, fall=lambda t: 1, **dosing):
    def slopes(t, a, p, p2):
        flows = q * (a / v - p / vp), q2 * (a / v - p2 / vp2)
        return -cl * fall(t) * a / v - sum(flows), *flows

    return integrate(slopes, [0, 0, 0], t, **dosing)[0] / v


def two_oral(t, ka, cl, v, q, vp, **dosing):
    def slopes(t, gut, a, p):
        return -ka * gut, ka * gut - (cl + q) * a / v + q * p / vp, q * (a / v - p / vp)

    return integrate(slopes, [0, 0, 0], t, **dosing)[1] / v


def driven(slope, start, t):
    """A state that follows a known concentration."""
    return integrate(lambda t, y: [slope(t, y)], [start], t, amount=0)[0]


def turnover(made=lambda c: 1, lost=lambda c: 1):
    return lambda t: [oral(t), driven(lambda t, r: 10 * made(oral(t)) - 0.1 * r * lost(oral(t)), 100, t)]


def inhibited(c):
    return 1 - 0.8 * c / (2 + c)


def stimulated(c):
    return 1 + 3 * c / (3 + c)


def transit(t):
    def slopes(t, gut, a):
        return 500 * stats.gamma.pdf(t, 5, scale=2 / 5) - gut, gut - a / 8

    return [integrate(slopes, [0, 0], t, amount=0)[1] / 40]


def full_binding(t):
    """In concentrations, as the model is usually written."""

    def slopes(t, c, r, rc):
        binding = 0.5 * c * r - 0.02 * rc
        return -0.01 / 3 * c - binding, 0.05 - 0.05 * r - binding, binding - 0.03 * rc

    return [integrate(slopes, [0, 1, 0], t, amount=50, length=1)[0]]


def quasi_steady(t):
    def free(total, r):
        return optimize.brentq(lambda c: c + r * c / (0.1 + c) - total, -0.01, 100)

    def slopes(t, total, r):
        bound = total - free(total, r)
        return -0.01 / 3 * (total - bound) - 0.03 * bound, 0.05 - 0.05 * (r - bound) - 0.03 * bound

    return [list(map(free, *integrate(slopes, [0, 1], t, amount=50, length=1)))]


def neutropenia(t):
    def slopes(t, *cells):
        born = cells[0] * (1 - 0.4 * infused(t, 1)) * (5 / cells[4]) ** 0.17
        return 4 / 125 * (np.array([born, *cells[:4]]) - cells)

    return [infused(t, 1), integrate(slopes, [5] * 5, t, amount=0, length=1)[4]]


def effect_site(t):
    site = 12.5 * 0.2 / (0.2 - 0.125) * (np.exp(-t / 8) - np.exp(-0.2 * t))
    return [bolus(t), 100 + 80 * site / (3 + site)]


def phenytoin(t):
    def slopes(t, gut, a):
        return -36 * gut, 36 * gut - 325 * a / (2.41 * 36 + a)

    return [integrate(slopes, [0, 0], t, range(28), 250)[1] / 36]


def tacrolimus(t):
    """The steady state, as a sum over the doses of 40 days."""
    lags = np.add.outer(np.arange(-84, 960, 12), t) - 0.41
    ages = np.unique(lags[lags > 0])
    single = two_oral(ages, 1.01, 811, 6290, 1200, 32100, amount=3000 * (1 - 0.67 * 20 / 55))
    plasma = np.interp(lags, ages, single, left=0).sum(axis=0)
    return [plasma * (1 + 418 * 0.33 / (plasma + 3.8))]


def warfarin(t):
    def slopes(t, a, *chains):
        made = 1 / (1 + (max(a, 0) / 14.3 / 2.28) ** 1.39)
        before = np.array([made, *chains[:2], made, *chains[3:5]])
        rates = np.repeat([3 / 27.2, 3 / 110.9], 3)
        return -0.348 * (1 + 0.00571 * 16) / 14.3 * a, *(rates * (before - chains))

    states = integrate(slopes, [0] + [1] * 6, t, range(0, 840, 24), 3)
    return [1.13 + 20 * (1 - (states[3] + states[6]) / 2)]


def nivolumab(t):
    def fall(t):
        return np.exp(-0.295 * t**3.15 / (1410**3.15 + t**3.15))

    return [
        mammillary(t, 0.0094, 3.63, 0.0321, 2.78, fall=fall, doses=range(0, 5376, 336), amount=240, length=1)
    ]


# Every output of the typical subject, at the entry's own sampling times and under its own regimen.
ANSWERS = {
    "Levetiracetam": lambda t: [sum(oral(t - time, 500, 1.56, 1.04, 12.1) for time in range(0, 96, 12))],
    "Meropenem": lambda t: [
        mammillary(t, 14.6, 10.8, 18.6, 12.6, doses=range(0, 48, 8), amount=1000, length=0.5)
    ],
    "Nivolumab": nivolumab,
    "Phenytoin": phenytoin,
    "Tacrolimus": tacrolimus,
    "Theophylline": lambda t: [oral(t, 320, 1.5, 2.7, 31)],
    "Vancomycin": lambda t: [
        mammillary(t, 4.5, 58.4, 6.5, 38.4, doses=range(0, 168, 12), amount=1000, length=1)
    ],
    "Warfarin": warfarin,
    "One compartment, IV bolus": lambda t: [bolus(t)],
    "One compartment, IV infusion": lambda t: [sum(infused(t - time, 2) for time in range(0, 48, 8))],
    "Two compartments, IV bolus": lambda t: [mammillary(t, 5, 40, 12, 80)],
    "Two compartments, oral": lambda t: [two_oral(t, 1, 5, 40, 12, 80)],
    "Three compartments, IV infusion": lambda t: [mammillary(t, 5, 40, 12, 80, 2, 200, length=0.5)],
    "First-order absorption": lambda t: [oral(t)],
    "First-order absorption with lag and F": lambda t: [oral(t - 0.5, 400)],
    "Zero-order absorption": lambda t: [infused(t, 3)],
    "Mixed absorption": lambda t: [(infused(t, 3) - infused(t, 3, k=1)) / (1 - 1 / 8)],
    "Transit absorption": transit,
    "Saturable elimination": lambda t: [2 * special.lambertw(6.25 * np.exp(6.25 - 30 * t / 80)).real],
    "Mixed elimination": lambda t: [driven(lambda t, c: -(2 * c + 12 * c / (1 + c)) / 40, 12.5, t)],
    "Parent and metabolite": lambda t: [oral(t), driven(lambda t, c: (0.6 * 5 * oral(t) - 3 * c) / 30, 0, t)],
    "Target binding, full": full_binding,
    "Target binding, quasi-steady": quasi_steady,
    "Direct Emax": lambda t: [oral(t), 100 + 80 * oral(t) / (3 + oral(t))],
    "Effect compartment": effect_site,
    "Turnover, input inhibited": turnover(made=inhibited),
    "Turnover, loss inhibited": turnover(lost=inhibited),
    "Turnover, input stimulated": turnover(made=stimulated),
    "Turnover, loss stimulated": turnover(lost=stimulated),
    "Neutropenia": neutropenia,
    "Bounded response": lambda t: [oral(t), special.expit(special.logit(0.7) - 3 * oral(t) / (3 + oral(t)))],
}


def test_no_model_of_the_library_lacks_an_independent_answer():
    assert set(MODELS) == set(ANSWERS) and len(ENTRIES) == len(shipped())


@pytest.mark.parametrize("title", MODELS)
def test_each_model_agrees_with_its_independent_answer(title):
    study = study_of(ENTRIES[title].load())
    outputs = range(len(study.model.outputs))
    for output, expected in zip(outputs, ANSWERS[title](study.sampling), strict=True):
        run = study.run(study.reference, study.sampling, SubjectSample(1, typical=True), output=output)
        assert_within_peak(run["IPRED"][0], expected)


PATIENTS = {
    "Vancomycin": {"CRCL": 120, "WT": 70},
    "Warfarin": {"CYP2C9": "*1/*1", "VKORC1": "AA", "AGE": 55, "WT": 60},
    "Tacrolimus": {"FFM": 60, "PRDN": 0, "CYP3A5": 0, "HCT": 0.33},
    "Phenytoin": {"WT": 60},
    "Levetiracetam": {"WT": 25},
}


def drug_run(title, columns, **options):
    patient = PATIENTS[title] | columns
    events = table(dose(0, 3, **patient), *samples(1, **patient))
    return simulate(parse_model(ENTRIES[title].load().model), events, **options)


@pytest.mark.parametrize(
    ("title", "covariate", "variable", "without", "ratio"),
    [
        ("Vancomycin", "DIAL", "CL", 4.5, 0.7),
        ("Vancomycin", "DIAL", "Vc", 58.4, 0.5),
        ("Warfarin", "AMIO", "EC50", 2.28, 1 - 0.602),
        ("Tacrolimus", "DAY1", "Frel", 1, 2.68),
        ("Phenytoin", "CHILD", "Km", 2.41, 0.752),
        ("Phenytoin", "COMED", "Km", 2.41, 1.32),
        ("Phenytoin", "COMED", "Vmax", 325, 1.08),
    ],
)
def test_a_published_effect_is_off_until_the_table_turns_it_on(title, covariate, variable, without, ratio):
    for columns, expected in (({}, without), ({covariate: 0}, without), ({covariate: 1}, without * ratio)):
        run = drug_run(title, columns, typical=True)
        assert run[variable].item() == pytest.approx(expected)
        assert any(note.startswith(f"{covariate} is not given") for note in run.notes) == (not columns)


@pytest.mark.parametrize(("title", "added", "share"), [("Levetiracetam", 0.167, 0), ("Phenytoin", 0, 0.103)])
def test_the_antiepileptics_have_their_published_residual_errors(title, added, share):
    run = drug_run(title, {}, n=4000)
    errors = (run["DV"] - run["IPRED"]) / (added + share * run["IPRED"])
    assert errors.std() == pytest.approx(1, abs=0.04)


def test_a_bounded_response_is_observed_with_the_beta_variance():
    study = study_of(ENTRIES["Bounded response"].load())
    scores = study.run(study.reference, np.zeros(1), SubjectSample(4000), output=1)["DV"].ravel()
    assert stats.kstest(scores, stats.beta(35, 15).cdf).pvalue > 0.01


@pytest.mark.parametrize("title", ENTRIES)
def test_what_ships_opens_without_a_notice_about_its_range(title):
    notes = " ".join(study_of(ENTRIES[title].load()).notes())
    assert "valid" not in notes and "zero-order" not in notes


@pytest.mark.parametrize("title", [title for title, each in ENTRIES.items() if each.kind == DRUGS])
def test_each_drug_states_its_source_units_and_range_and_so_does_its_example(title):
    stated = facts(parse_model(ENTRIES[title].load().model))
    assert list(stated) == ["Source", "Units", "Valid for"]
    (example,) = [each for each in shipped() if each.kind == EXAMPLES and each.title.startswith(title)]
    assert facts(parse_model(example.load().model))["Valid for"] == stated["Valid for"]
    assert example.load().model == ENTRIES[title].load().model


def notes_with(weight, place=("subjects",), value=1000):
    project = (
        ENTRIES["Levetiracetam"]
        .load()
        .having(("population", "covariates"), (CovariateRow(name="WT", **weight),))
    )
    return list(study_of(project.having(place, value)).notes())


def test_leaving_the_range_shows_a_notice():
    limits = "outside the range for which the model is valid, 5 to 70 kg"
    at_the_limit = {"distribution": "Fixed", "value": "70"}
    assert notes_with(at_the_limit) == []
    assert notes_with({"distribution": "Fixed", "value": "90"}) == [f"WT of 90 is {limits}."]
    (note,) = notes_with({"distribution": "Uniform", "low": "10", "high": "90"})
    assert float(note.removeprefix(f"WT is {limits}, in ").removesuffix("% of subjects.")) == pytest.approx(
        25, abs=4
    )
    steps = (StepRow(name="WT", time="24", value="75"),)
    assert notes_with(at_the_limit, ("population", "steps"), steps) == [f"WT of 75 is {limits}."]
    overrides = (ValueRow(name="WT", value="3"),)
    assert notes_with(at_the_limit, ("regimens", 0, "overrides"), overrides) == [
        f"20 mg/kg q12h, WT 3: WT of 3 is {limits}."
    ]


@pytest.mark.parametrize("written", ['"70 to 5"', '"5-70"', "c(5, 70)", '"nan to 1"'])
def test_a_range_that_cannot_be_read_is_refused_by_line(written):
    with pytest.raises(EtascopeError, match=r"line 7.*covariateRange"):
        parse_model(ENTRIES["Levetiracetam"].load().model.replace('"5 to 70"', written))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("tmdd", ["Target binding, full", "Target binding, quasi-steady"]),
        ("indirect response III", ["Turnover, input stimulated"]),
        ("Michaelis–Menten drugs", ["Phenytoin"]),
        ("frib", ["Neutropenia"]),
        ("no such thing", []),
    ],
)
def test_the_search_knows_synonyms(query, expected):
    assert [each.title for each in search(shipped(), query)] == expected


def test_an_own_model_is_kept_without_study_data_and_never_replaced(tmp_path):
    project = ENTRIES["Vancomycin"].load().having(("regimens",), (RegimenEntry(name="Mine"),))
    folder = tmp_path / "models"
    assert not list(own_models(folder))
    add_own_model(folder, "Ward 3", project.having(("data",), StoredTable(lines=("ID\tDV",))))
    for title in ("ward 3", "../up", " ", ".hidden"):
        with pytest.raises(EtascopeError, match="name"):
            add_own_model(folder, title, project)
    (folder / "broken.R").write_text("d/dt(a) = ")
    broken, kept = own_models(folder)
    assert (kept.title, kept.kind, kept.load()) == ("Ward 3", OWN, project) and "line 1" in broken.description
