import pytest
from scripted_plans import play, searching
from support import RATES, SWEEP, TINY

import sdsp
from sdsp.cli.printing import print_result


@pytest.mark.parametrize("spec", [TINY | RATES, SWEEP], ids=["narrow table", "wide table"])
def test_no_number_is_split_or_cut_in_a_small_terminal(tmp_path, capsys, monkeypatch, spec):
    with searching(tmp_path, spec) as plan:
        play(plan)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    result = sdsp.status(tmp_path)
    print_result(result)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    for number, row in result.trials.head(5).iterrows():
        expected = {str(number), f"{row.validation_auc:.4f}", str(row["training.learning_rate"])}
        assert any(expected <= set(line) for line in lines)
