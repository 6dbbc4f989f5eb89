"""The metrics of click prediction, one to a file. A row's output is its logit."""

from sdsp.plugins import Registry
from sdsp.protocols.metric import Metric

WITHIN_DOMAINS = "auc_within_domains"


class ClickMetric(Metric):
    registry = Registry(__name__)
