"""Simulated studies, and a slow, plain FOCEI and Laplace that share no code with the engine."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy import optimize, stats

import etascope
from etascope import fitting
from support import REFERENCE, function

THEOPHYLLINE = REFERENCE / "fit/theophylline"
TIMES = np.array([0.25, 0.5, 1, 2, 4, 7, 12, 18])


def fit(ini, model, frame, **options):
    return fitting.fit(etascope.parse_model(function(ini, model)), etascope.read_events(frame), **options)


@cache
def stored(case):
    folder = REFERENCE / "fit" / case
    return fitting.fit(etascope.read_model(folder / "model.R"), etascope.read_events(folder / "data.csv"))


def rows(values, times=None, doses=(), **columns):
    """A table from subjects by observations. Each subject gets these dose rows, with no covariates."""
    values = np.asarray(values)
    count, size = values.shape
    columns = {"ID": np.arange(1, count + 1)[:, None], "DV": values, "EVID": 0} | columns
    columns["TIME"] = np.arange(size) if times is None else times
    frame = pd.DataFrame(
        {name: np.broadcast_to(each, values.shape).ravel() for name, each in columns.items()}
    )
    given = [pd.DataFrame({"ID": np.arange(1, count + 1), "TIME": 0, "EVID": 1} | each) for each in doses]
    return pd.concat([*given, frame]).sort_values(["ID", "TIME"], kind="stable").reset_index(drop=True)


def sample(values, **columns):
    """A subject for each value."""
    return rows(np.asarray(values)[:, None], **{name: each[:, None] for name, each in columns.items()})


def oral(time, cl, v, ka, amount=100):
    time = np.maximum(time, 0)
    return amount / v * ka / (ka - cl / v) * (np.exp(-cl / v * time) - np.exp(-ka * time))


def omega_of(values, effects):
    """An effect that is listed twice has two independent draws."""
    matrix = np.diag([values[name] for name in effects])
    for row, second in enumerate(effects):
        for column, first in enumerate(effects[:row]):
            matrix[row, column] = matrix[column, row] = values.get(f"{first}:{second}", 0)
    return matrix


def slopes(function, x, step=1e-4):
    return np.array([function(x + each) - function(x - each) for each in step * np.eye(len(x))]).T / (
        2 * step
    )


def hessian(function, x, step=1e-3):
    return slopes(lambda near: slopes(function, near, step), x, step)


@dataclass
class Oracle:
    """`moments(values, eta, subject)` gives the observations' means and SDs."""

    effects: list
    moments: object
    y: np.ndarray = None
    log_density: object = None  # Of (values, eta, subject). It makes the method Laplace.
    modes: dict = field(default_factory=dict)  # The last ones, to start from.

    def simulate(self, values, count, seed=1):
        generator = np.random.default_rng(seed)
        etas = generator.multivariate_normal(
            np.zeros(len(self.effects)), omega_of(values, self.effects), count, method="cholesky"
        )
        self.y = np.array([generator.normal(*self.moments(values, eta, i)) for i, eta in enumerate(etas)])
        return self.y

    def subject(self, values, i):
        """The mode, and minus twice the log-likelihood."""
        omega = omega_of(values, self.effects)
        root, inverse = np.linalg.cholesky(omega), np.linalg.inv(omega)

        def height(eta):
            if self.log_density:
                return eta @ inverse @ eta / 2 - self.log_density(values, eta, i).sum()
            mean, sd = self.moments(values, eta, i)
            return (
                eta @ inverse @ eta + (((self.y[i] - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)).sum()
            ) / 2

        with np.errstate(all="ignore"):
            found = optimize.minimize(
                lambda u: height(root @ u),
                self.modes.get(i, np.zeros(len(omega))),
                method="SLSQP",
                jac="3-point",
                tol=1e-13,
                bounds=[(-6, 6)] * len(omega),
            )
        self.modes[i] = found.x
        eta = root @ found.x
        if self.log_density:
            information = hessian(height, eta)
        else:
            of_mean, of_sd = slopes(
                lambda e: np.array(np.broadcast_arrays(*self.moments(values, e, i))).T, eta
            )
            sd = np.reshape(self.moments(values, eta, i)[1], (-1, 1))
            information = inverse + (of_mean / sd).T @ (of_mean / sd) + 2 * (of_sd / sd).T @ (of_sd / sd)
        return eta, 2 * found.fun + np.linalg.slogdet(omega @ information)[1]

    def __call__(self, values):
        return sum(self.subject(values, i)[1] for i in range(len(self.y)))


def assert_is_optimum(result, deviance, within=1e-3, shift=0.0):
    """The same height; no slope; and the curvature that the standard errors claim.

    In any direction, a step of t standard errors raises a quadratic objective by t squared.
    """
    assert result.converged
    assert list(result.errors) == result.estimated, result.warnings
    lowest, t = deviance(result.values), 0.05
    gaps = [abs(lowest + shift + 2 * result.loglik), 0, 0]
    for direction in np.random.default_rng(1).standard_normal((2, len(result.errors))):
        step = t * np.linalg.cholesky(result.covariance) @ direction / np.linalg.norm(direction)
        moves = dict(zip(result.errors, step, strict=True))
        ahead, behind = (
            deviance({name: value + side * moves.get(name, 0) for name, value in result.values.items()})
            for side in (1, -1)
        )
        gaps[1] = max(gaps[1], abs(ahead - behind) / (4 * t))
        gaps[2] = max(gaps[2], abs(np.sqrt((ahead + behind - 2 * lowest) / 2) / t - 1))
    print("Gaps in the objective, the estimates (in SEs) and the SEs (as shares):", *gaps)
    assert gaps[0] < within
    assert gaps[1] < 0.01
    assert gaps[2] < 0.005


def intercepts(count=15, size=4, sd=2.0, seed=1):
    """A balanced study with a random intercept, whose estimates have closed forms."""
    generator = np.random.default_rng(seed)
    return 10 + sd * generator.standard_normal((count, 1)) + generator.standard_normal((count, size))


INTERCEPT = "mu <- 8; eta ~ 1; sd <- 2", "y <- mu + eta; y ~ add(sd)"


def intercept_deviance(y, mu, eta, sd):
    covariance = eta + sd**2 * np.eye(y.shape[1])
    return -2 * stats.multivariate_normal(np.full(y.shape[1], mu), covariance).logpdf(y).sum()
