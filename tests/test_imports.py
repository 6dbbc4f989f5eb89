"""`sweep`, `report` and `export` are each a function and a package."""

import subprocess
import sys

import pytest

PACKAGES = "import sdsp.report.text, sdsp.sweep.ledger, sdsp.export.onnx_inputs"
FUNCTIONS = "import sdsp; sdsp.report, sdsp.sweep, sdsp.export"
CHECKS = """
import inspect, pickle
from sdsp import report
from sdsp.export.onnx_inputs import onnx_inputs
assert sdsp.report.text.printable and sdsp.sweep.ledger.Ledger
assert sdsp.export.onnx_inputs.onnx_inputs is onnx_inputs
for function in (report, sdsp.sweep, sdsp.export):
    assert "out" in inspect.signature(function).parameters and "Args:" in function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function
"""


@pytest.mark.slow
@pytest.mark.parametrize("steps", [(PACKAGES, FUNCTIONS), (FUNCTIONS, PACKAGES)], ids=range(2))
def test_both_are_found_in_either_order(steps):
    subprocess.run([sys.executable, "-c", "\n".join([*steps, CHECKS])], check=True)
