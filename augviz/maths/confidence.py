"""Constants for confidence intervals. Every interval that augviz reports is at 95%."""

UPPER_TAIL = 0.975
Z = 1.959964
