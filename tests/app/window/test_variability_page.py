"""The Variability page of a split project, and the notes that go into exported plots."""

from xml.etree import ElementTree

import numpy as np

from etascope_app.window.exports import printed


def test_each_stratum_has_its_line_and_caption_and_exports_carry_the_notes(user):
    user.menu("E&xamples", "Vancomycin by kidney function")
    user.type("Subjects", "200")
    user.open_tab("Population")
    user.type("CRCL Cap", "400")
    user.profiles()
    assert "CRCL is outside" in user.window.profiles.plot.footnote
    user.open_tab("Variability")
    user.choose("Show", "Individual parameters")
    page = user.window.pages["Variability"]
    result = user.result(page.feed)
    medians = result.spreads[0].marks[:, 1]
    assert len(medians) == 4 and (np.diff(medians) > 0).all()
    panel = page.plot.panels[0]
    assert [each.x[0] for each in panel.items if each.mark.kind == "upright median"] == medians.tolist()
    assert all(f": {median:.3g} (" in panel.findings.text for median in medians)
    assert "CRCL is outside" in page.banner.message.text()
    words = " ".join(ElementTree.fromstring(printed(page.plot, ".svg")).itertext()).split()
    assert "CRCL is outside" in " ".join(words)  # The footnote may wrap anywhere.
