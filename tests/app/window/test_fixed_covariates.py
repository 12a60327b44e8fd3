"""A library drug opens with fixed covariates and no chosen measure."""


def test_one_click_spreads_a_fixed_covariate_and_looking_at_exposure_edits_nothing(user):
    user.menu("&Library", "Vancomycin")
    user.start_afresh(user.project.having(("subjects",), 100))
    before, page = user.project, user.window.pages["Exposure"]
    user.open_tab("Exposure")
    assert user.result(page.feed).sentence.startswith("AUC") and page.question.text().startswith("AUC of")
    assert user.project == before and not before.exposure.measure
    user.choose("Split by", "CRCL")
    user.type("Split at", "<30, 30-60, 60-90, >90")
    assert any("CRCL does not vary" in each for each in user.result(page.feed).notes)
    fixed = user.project
    user.click("Spread the covariate")
    assert all(each.summary.count for each in user.result(page.feed).boxes)
    assert "Spread" not in page.question.text()
    user.undo()
    assert user.project == fixed
