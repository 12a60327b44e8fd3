import random

import numpy as np
import pytest

from etascope.expressions.as_written import OPERATORS, build, is_same, variable
from etascope.expressions.graph import Formula, Kind, constant, symbol
from etascope.expressions.writing import write
from etascope.language.reading.expressions import ExpressionReader
from etascope.language.syntax.parser import parse

A, B = (symbol(Kind.COVARIATE, name) for name in "AB")
VALUES = {A: np.array([0.0, 1, 2, -1.5, 0.5]), B: np.array([1.0, 1, -2, 0, 3])}


class WithCovariates(ExpressionReader):
    def name(self, syntax):
        return symbol(Kind.COVARIATE, syntax.name)


def random_expression(generator, depth):
    """A node, its values by plain numpy, and where every step on the way was finite."""
    if not depth or generator.random() < 0.15:
        node = generator.choice([A, B, A, B, *map(constant, (0, 1, 2, -3, 0.5))])
        return node, VALUES.get(node, np.full(5, node.value)), np.ones(5, dtype=bool)
    operation = generator.choice(sorted(OPERATORS))
    count = 1 if operation in ("negative", "not") else 2
    nodes, values, finite = zip(*(random_expression(generator, depth - 1) for _ in range(count)), strict=True)
    with np.errstate(all="ignore"):
        result = OPERATORS[operation](*values).astype(float)
    return build(operation, *nodes), result, np.all([*finite, np.isfinite(result)], axis=0)


def test_written_text_reads_back_with_the_values_of_the_expression():
    generator = random.Random(1)
    for _ in range(1000):
        node, expected, finite = random_expression(generator, 4)
        text = write([node], {})[node]
        (found,) = Formula([WithCovariates().read(parse(text))])(VALUES)
        np.testing.assert_allclose(np.broadcast_to(found, 5)[finite], expected[finite], 1e-12, err_msg=text)


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (build("log", constant(2)), "log(2)"),
        (build("divide", constant(1), constant(3)), "1 / 3"),
        (build("multiply", constant(0.5), constant(3)), "1.5"),
        (build("greater", A, constant(70)), "A > 70"),
        (build("power", A, constant(0.5)), "A^0.5"),
    ],
)
def test_the_authors_form_is_kept(node, text):
    assert write([node], {})[node] == text


def test_a_variable_is_written_by_its_name_and_compared_by_its_value():
    total = variable("SUM", build("add", A, B))
    product = build("multiply", total, A)
    assert write([product], {total: "SUM"})[product] == "SUM * A"
    assert write([product], {})[product] == "(A + B) * A"
    assert is_same(product, build("multiply", build("add", A, B), A))
    assert not is_same(product, build("multiply", build("add", A, A), A))
