"""A tree that is reused for other numbers is the one that parsing gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from etascope import ModelError
from etascope.formats.library.bundled import library_models
from etascope.language.syntax.parser import _parse, parse

PIECES = [*"0129.eEL-+*() \n#'x_", "1e-5", "3.25", "a1", " <- ", '"mg 2.5"', "%1%", "12"]


def outcome(read, text):
    try:
        return read(text)
    except ModelError as error:
        return error.cause, error.span


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_text_gives_the_same_tree_or_the_same_fault(text):
    assert outcome(parse, text) == outcome(_parse, text)


def test_the_library_models_give_the_same_trees():
    for path in library_models().values():
        text = path.read_text(encoding="utf-8")
        assert parse(text) == _parse(text)
