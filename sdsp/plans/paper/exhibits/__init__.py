"""Each figure or table is one class, with its variants, numbers, claims, and cells or drawing."""

from sdsp.plans.paper.exhibits import comparisons, hyperparameters, msdcr, sizes, transfer
from sdsp.plans.paper.exhibits.base import Exhibit

# By `reproduce.shows`.
EXHIBIT_CLASSES: dict[str, type[Exhibit]] = {
    "table1": sizes.Table1,
    "table2": comparisons.Table2,
    "table3": comparisons.Table3,
    "table4": sizes.Table4,
    "table6": sizes.Table6,
    "figure1": transfer.Figure1,
    "figure3": hyperparameters.Figure3,
    "figure4": comparisons.Figure4,
    "figure5": transfer.Figure5,
    "figure6": transfer.Figure6,
    "msdcr-comparison": msdcr.Comparison,
    "msdcr-ablation": msdcr.Ablation,
    "msdcr-sizes": msdcr.Sizes,
}
