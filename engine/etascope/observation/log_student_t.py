"""Log-normal residual error with Student-t tails, which gives outliers less weight in a fit.

`cp ~ lnorm(sd) + dt(df)` means log(DV) = log(cp) + sd * T, as in rxode2, where T has Student's t
distribution. So `sd` is a scale: the SD of the logarithm is sd * sqrt(df / (df - 2)).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.observation.log_normal import LNORM
from etascope.observation.protocol import (
    POSITIVE,
    ErrorForm,
    ErrorTerm,
    NewParameter,
    ObservationModel,
    TermArgument,
)

DT = ErrorTerm(
    "dt",
    (TermArgument("df", "Degrees of freedom", is_positive=True),),
    (NewParameter("t.df", "c(0, 5)", "Degrees of freedom of the Student-t tails"),),
)


@dataclass(frozen=True)
class LogStudentTResidual(ObservationModel):
    name = "log-Student-t"
    description = (
        "Log-normal with Student-t tails: log(DV) is log(prediction) + sd × t. Here sd is a scale, and "
        "the SD of the logarithm is larger."
    )
    terms = (LNORM, DT)
    forms = (ErrorForm("Log-normal, t tails", terms),)
    support = POSITIVE
    is_residual = True
    is_log_scale = True
    can_be_censored = True

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import special

        sd, df = arguments
        # The t quantile is slow, and a band repeats each subject's share at every time.
        if df.size and (df == df.flat[0]).all():
            df = df.flat[0]
        observed = prediction * np.exp(sd * special.stdtrit(df, share))
        # A far tail can overflow, and 0 times infinity is not a number.
        observed = np.where(prediction == 0, 0, observed)
        return np.where((prediction >= 0) & (df > 0), observed, np.nan)

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        sd, df = arguments
        return np.asarray(_log_t_density(np.log(y / prediction) / sd, df) - np.log(sd * y))

    def log_tail(self, y: Array, side: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        sd, df = arguments
        return _log_t_below(side * np.log(y / prediction) / sd, df)

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        """The normal score with the same probability (Dunn and Smyth's quantile residual).

        Dividing by the SD would leave heavy tails in the plots of a model that is right, and there is no
        SD for 2 degrees of freedom or fewer.
        """
        from scipy import special

        sd, df = arguments
        t = np.log(y / prediction) / sd
        return np.asarray(-np.sign(t) * special.ndtri_exp(_log_t_below(-np.abs(t), df)))


def _log_t_density(t: Array, df: Array) -> Array:
    from scipy import special

    # poch() is the ratio of the two gamma functions. It keeps its digits where df is large.
    at_zero = np.log(special.poch(df / 2, 0.5)) - np.log(np.pi * df) / 2
    return np.asarray(at_zero - (df + 1) / 2 * np.log1p(t**2 / df))


def _log_t_below(t: Array, df: Array) -> Array:
    from scipy import special

    probability = special.stdtr(df, t)
    # Where that underflows, the tail's leading term still gives the search a slope to follow.
    far_tail = _log_t_density(t, df) + np.log(np.abs(1 / t + t / df))
    return np.where((probability < 1e-300) & np.isfinite(t), far_tail, np.log(probability))


LOG_STUDENT_T = LogStudentTResidual()
