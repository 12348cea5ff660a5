"""The job behind `likewise demo`: `label` on a real table whose answers are known."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import load_wine

from likewise.jobs.label import label
from likewise.report.summary import Grid, Summary

KEPT_LABELS, SHOWN_ROWS = 15, 3
TARGET = "cultivar"


def run_demo(seed: int = 0) -> Summary:
    """On the chemistry of 178 wines from three cultivars (Forina et al., UCI Machine Learning Repository)."""
    wines, cultivars = load_wine(return_X_y=True, as_frame=True)
    wines = wines.assign(**{TARGET: cultivars.map({0: "Barolo", 1: "Grignolino", 2: "Barbera"})})
    kept = wines.groupby(TARGET).sample(KEPT_LABELS // 3, random_state=seed).index
    hidden = ~wines.index.isin(kept)
    result = label(wines.assign(**{TARGET: wines[TARGET].mask(hidden)}), TARGET, seed=seed)
    right = float((result.labels == wines[TARGET])[hidden].mean())
    shown = result.frame[hidden].iloc[np.linspace(0, hidden.sum() - 1, SHOWN_ROWS).astype(int), -3:]
    lines = [[name, f"{sure:.0%}", reason.split(") and ")[0].rstrip(")") + ")"] for name, sure, reason in shown.values]
    summary = result.summary
    return replace(
        summary,
        headline=f"The chemistry of {len(wines)} wines, with all but {KEPT_LABELS} of their labels hidden.",
        parts=[
            summary.headline,
            *summary.parts,
            Grid(["label", "confidence", "first reason"], lines, widest=75),
            f"Checked against the hidden labels: {right:.0%} are right.",
        ],
        advice=["Try your own table: likewise label FILE --target COL"],
        facts={**summary.facts, "true_accuracy": right},
    )
