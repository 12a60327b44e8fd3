"""Error lines in words, for the report."""

from etascope.language.model import Model


def describe_error_lines(model: Model) -> dict[str, str]:
    """For each output, under a heading: how it is observed, and its error line as written."""
    described = {}
    for output in model.outputs:
        span = output.statement
        line = f" In the text: {model.text[span.start : span.end]}" if span else ""
        described[f"Residual error of {output.name}"] = f"{output.observation.description}{line}"
    return described
