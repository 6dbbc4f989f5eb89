"""In CI, no test may pass by skipping for want of its data."""

import pytest


@pytest.mark.parametrize(
    ("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)]
)
def test_missing_data_fails_in_ci_and_skips_elsewhere(request, monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("SDSP_TEST_MOVIELENS", str(tmp_path / "gone.zip"))
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        request.getfixturevalue("movielens")
    assert raised.type is outcome
