"""`export` is both a function and a package."""

import subprocess
import sys

import pytest

PACKAGES = "import sdsp.export.onnx_inputs"
FUNCTIONS = "import sdsp; sdsp.export"
CHECKS = """
import inspect, pickle
from sdsp import export
from sdsp.export.onnx_inputs import onnx_inputs
assert sdsp.export.onnx_inputs.onnx_inputs is onnx_inputs
for function in (export, sdsp.export):
    assert "out" in inspect.signature(function).parameters and "Args:" in function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function
"""


@pytest.mark.slow
@pytest.mark.parametrize("steps", [(PACKAGES, FUNCTIONS), (FUNCTIONS, PACKAGES)], ids=range(2))
def test_both_are_found_in_either_order(steps):
    subprocess.run([sys.executable, "-c", "\n".join([*steps, CHECKS])], check=True)
