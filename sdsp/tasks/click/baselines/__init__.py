"""What a user could fit in place of a click model. Each imports its library only when it fits."""

from sdsp.protocols.rival import Rival
from sdsp.tasks.click.baselines.logistic import fit_logistic
from sdsp.tasks.click.baselines.rates import fit_rates
from sdsp.tasks.click.baselines.trees import fit_trees

BASELINES = {
    "base_rates": Rival("base rates", fit_rates),
    "logistic": Rival("logistic regression", fit_logistic),
    "lightgbm": Rival("LightGBM", fit_trees),
}
