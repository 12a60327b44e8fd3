"""A small project to prescribe for, and the doses that a regimen then gives."""

from etascope.project.checks import study_of
from etascope.project.document import Project
from support import function

INI = "ka <- 1\nCL <- 2\nV <- 10\ns <- 0.1"
EQUATIONS = (
    "d/dt(depot) <- -ka * depot\ncp <- central / V\nd/dt(central) <- ka * depot - CL * cp\ncp ~ add(s)"
)
USUAL = {"time": "0", "amount": "100", "route": "IV", "infusion": "1", "interval": "12", "count": "8"}
COVARIATES = [
    {"name": "WT", "distribution": "Uniform", "low": "10", "high": "100"},
    {"name": "SEX", "distribution": "Fixed", "value": "F"},
]


def project(*rows, time="h", metadata="", equations=EQUATIONS, **regimen):
    units = f'  units <- list(time = "{time}", dosing = "mg", concentration = "mg/L")\n{metadata}\n  ini('
    return Project.model_validate(
        {
            "model": function(INI, equations).replace("  ini(", units),
            "regimens": [{"doses": rows or [USUAL], **regimen}],
            "population": {"covariates": COVARIATES},
        }
    )


def doses(of, index=-1):
    """The time, amount, compartment and infusion length of each dose."""
    series = study_of(of).arms[index].regimen.series
    return sorted(
        (round(time, 8), round(each.amount, 8), each.compartment, round(each.duration, 8))
        for each in series
        for time in each.times.tolist()
    )
