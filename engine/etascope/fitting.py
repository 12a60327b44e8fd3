"""Fitting, for scripts. It is a module of its own because it loads pandas. See docs/fitting.md."""

from etascope.core.parallel import workers
from etascope.estimation.adoption import fitted_model, uncertainty_of
from etascope.estimation.comparison import by_group, ratio_test
from etascope.estimation.diagnostics.curves import Scenario, bands, new_observations
from etascope.estimation.diagnostics.residuals import diagnose
from etascope.estimation.diagnostics.vpc import predictive_check
from etascope.estimation.fit import Fit, fit
from etascope.estimation.intervals.bootstrap import bootstrap
from etascope.estimation.intervals.posterior import posterior
from etascope.estimation.intervals.profile import contour, profile
from etascope.estimation.summary import summarise
from etascope.formats.exports.fit_files import write_fit

__all__ = [
    "Fit",
    "Scenario",
    "bands",
    "bootstrap",
    "by_group",
    "contour",
    "diagnose",
    "fit",
    "fitted_model",
    "new_observations",
    "posterior",
    "predictive_check",
    "profile",
    "ratio_test",
    "summarise",
    "uncertainty_of",
    "workers",
    "write_fit",
]
