"""What setup.cfg asks pip for."""

from configparser import ConfigParser

from packaging.requirements import Requirement
from support import ROOT


def declared():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    return {own.name: own for own in map(Requirement, setup["options"]["install_requires"].split())}


def test_a_newer_torch_is_not_downgraded():
    assert "2.99.0" in declared()["torch"].specifier


def test_what_the_importance_of_settings_needs_is_declared():
    assert "scikit-learn" in declared()


def test_each_requirement_has_a_tested_release_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    assert [name for name, own in declared().items() if pins[name] not in own.specifier] == []
