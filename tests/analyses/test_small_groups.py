"""A group too small for a band shows its subjects."""

import numpy as np
import pytest

from asking import answer
from etascope.analyses.profiles.band_table import band_frames
from etascope.formats.library.bundled import first_example


@pytest.mark.parametrize(("subjects", "bands"), [(3, set()), (4, {50}), (19, {50}), (20, {50, 90})])
def test_a_band_needs_a_subject_beyond_each_edge(subjects, bands):
    profiles = answer("profiles", first_example().having(("subjects",), subjects))
    (curves,), (table,) = profiles.curves, band_frames(profiles)
    is_small = 90 not in bands
    assert set(curves.bands) == bands and len(curves.individuals) == subjects * is_small
    assert table.P95.isna().all() == is_small and table.P75.isna().all() == (50 not in bands)
    assert any("90% band needs 20 subjects" in each for each in profiles.notes) == is_small
    assert any("n < 20" in each.name for each in profiles.figures[0].legend_lines[-1]) == is_small
    if is_small:
        np.testing.assert_allclose(table.P50, np.median(list(curves.individuals.values()), axis=0))


def test_the_sentence_names_the_times_in_their_shown_unit_and_the_regimen():
    project = first_example().having(("subjects",), 5).having(("regimens", 0, "name"), "Test dose")
    project = project.having(("view", "until"), "48").having(("view", "time_unit"), "day")
    assert "from 0 to 2 days, on Test dose; 5 simulated subjects" in answer("profiles", project).sentence
