"""The stack: its weights, its calibration, and the discount for novel rows."""
