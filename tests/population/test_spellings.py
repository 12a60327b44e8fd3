import pytest

from support import function, run, samples


def notes(category, *values):
    text = function("a <- 1", f'y <- a + (GROUP == "{category}")')
    return run(text, *samples(1), n=len(values), values={"GROUP": values}).cohort.notes


@pytest.mark.parametrize(
    "odd", ["male.", "\uff4d\uff41\uff4c\uff45", "ma le", "m\u00e1le", "M.", "male\u200b"]
)
def test_a_spelling_that_nearly_matches_a_category_is_named(odd):
    (note,) = notes("male", "male", "female", odd)
    assert note.startswith(f'GROUP has the value {odd!r}, which counts as another category than "male".')


@pytest.mark.parametrize(
    "values",
    [
        ("male", "Male", "M", "female"),
        ("HER2+", "HER2-", "HER2"),
        ("1.5 mg", "15 mg"),
        ("<65", ">65"),
        ("*1/*3", "*1/*2", "*13"),
    ],
)
def test_spellings_that_match_and_categories_that_differ_give_no_note(values):
    assert notes(values[0], *values) == ()
