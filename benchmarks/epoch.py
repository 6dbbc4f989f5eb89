"""An epoch of MMOE+SDSP with validation, on one thread, against a plain PyTorch script.

The two take turns, each in a fresh process, so that both meet the same load on the machine.
"""

import sys
import tempfile
from pathlib import Path

from common import SDSP, json_from, parser, spread

options = parser(__doc__)
options.add_argument("--yardstick", type=Path, required=True, help="plain.py")
options.add_argument("--rounds", type=int, default=5)
options.add_argument("--epochs", type=int, default=8, help="enough to include masked epochs")
options.add_argument("overrides", nargs="*", help="such as training.exact=true")
arguments = options.parse_args()

ratios = []
for _ in range(arguments.rounds):
    plain = json_from(
        [
            sys.executable,
            arguments.yardstick,
            "--data",
            arguments.data,
            "--epochs",
            arguments.epochs,
        ]
    )["seconds_per_epoch"]
    with tempfile.TemporaryDirectory() as out:
        overrides = [f"data.path={arguments.data}", f"training.max_epochs={arguments.epochs}"]
        command = [*SDSP, "train", "movielens", *overrides, "resources.gpus=0", "--out", out]
        ours = json_from([*command, *arguments.overrides, "--json"])["seconds_per_epoch"]
    ratios.append(plain / ours)
    print(f"plain {plain:.2f} s, sdsp {ours:.2f} s: {ratios[-1]:.2f}x", flush=True)
print(f"median {spread(ratios)}")
