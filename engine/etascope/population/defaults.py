"""A model's default values for covariates that neither the table nor the population gives."""

from etascope.core.numbers import is_number, parse_number
from etascope.language.model import Model


def covariate_defaults(model: Model) -> dict[str, float | str]:
    """From a line such as `covariateDefault <- list(DIAL = "0")`."""
    written = {name: model.metadata.get(f"covariateDefault.{name}", "").strip() for name in model.covariates}
    return {name: parse_number(text) if is_number(text) else text for name, text in written.items() if text}
