"""What `evaluate` found, in plain words and as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from likewise.graphs.views import Views
from likewise.methods.active.simulation import COMMONEST
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds, table_notes
from likewise.table.table import Table
from likewise.table.target import Target
from likewise.words import counted, shortened

# A lead is clear if it is this many standard errors over the repeats, and at least one point.
STANDARD_ERRORS, MIN_LEAD = 2.5, 0.01


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`predictions` are each method's on the held-out rows at the largest budget: truth, predicted and confidence."""

    scores: pd.DataFrame
    predictions: pd.DataFrame
    views: Views
    truth: Target
    classes: tuple[str, ...]

    def accuracy(self, contest: str) -> pd.DataFrame:
        """(Labels, repeat) × contenders, the best on average first."""
        scores = self.scores[self.scores["contest"] == contest]
        wide = scores.pivot(index=["labels", "repeat"], columns="contender", values="accuracy")
        wide = wide[scores["contender"].unique()]
        return wide[wide.mean().sort_values(ascending=False, kind="stable").index]

    def first(self, contest: str) -> str:
        """The contender that was entered first: likewise's own choice, unless the user named others."""
        return str(self.scores.loc[self.scores["contest"] == contest, "contender"].iloc[0])

    @property
    def best_method(self) -> str:
        """The first method, unless another is clearly ahead of it."""
        accuracy = self.accuracy("method").drop(columns=COMMONEST)
        leader, first = str(accuracy.columns[0]), self.first("method")
        return leader if _lead(accuracy, leader, first)[1] else first


def _lead(accuracy: pd.DataFrame, one: str, other: str) -> tuple[float, bool]:
    """The mean lead on the same rows, and whether it is clear."""
    leads = (accuracy[one] - accuracy[other]).groupby("repeat").mean()
    return float(leads.mean()), bool(leads.mean() > max(STANDARD_ERRORS * leads.sem(), MIN_LEAD) and len(leads) > 1)


def _points(share: float) -> str:
    return f"{abs(100 * share):.1f} points"


def findings(evaluation: Evaluation) -> list[str]:
    """Which method, which graph, which strategy, and what more labels would buy."""
    return [sentence for find in (_method, _graph, _strategy, _more_labels) if (sentence := find(evaluation))]


def _method(evaluation: Evaluation) -> str:
    accuracy, best = evaluation.accuracy("method"), evaluation.best_method
    curve = accuracy.groupby("labels").mean()
    last, labels = curve.iloc[-1], curve.index[-1]
    if last[best] < last[COMMONEST] + 2 * MIN_LEAD and not _lead(accuracy, best, COMMONEST)[1]:
        return (
            f"No method does clearly better than always guessing the commonest class ({last[COMMONEST]:.0%}): "
            "with this many labels, the table tells little about the class."
        )
    bayes = f", and naive Bayes {last['naive-bayes']:.0%}" if "naive-bayes" in last and best != "naive-bayes" else ""
    sentence = (
        f"Label with {best}: from {labels:,} labels it gets {last[best]:.0%} right, "
        f"where guessing the commonest class gets {last[COMMONEST]:.0%}{bayes}."
    )
    if (leader := accuracy.columns[0]) != best:
        sentence += f" {leader} is {_points(_lead(accuracy, leader, best)[0])} ahead on average, which may be chance."
    return sentence


def _graph(evaluation: Evaluation) -> str:
    accuracy = evaluation.accuracy("graph")
    if not {"links", "hypergraph"} <= set(accuracy):
        return ""
    ahead, behind = (name for name in accuracy if name != "neighbours")
    (lead, clear), called = _lead(accuracy, ahead, behind), {"links": "links", "hypergraph": "shared values"}
    if not clear:
        return "Alone, the links and the shared values (the hypergraph) carry labels about equally well."
    return f"Alone, the {called[ahead]} carry labels better than the {called[behind]}, by {_points(lead)} on average."


def _strategy(evaluation: Evaluation) -> str:
    accuracy = evaluation.accuracy("strategy")
    fair = [name for name in accuracy if "answers" not in name and name != "random"]
    if not fair:
        return ""
    best = "auto" if "auto" in fair and not _lead(accuracy, fair[0], "auto")[1] else fair[0]
    lead, clear = _lead(accuracy, best, "random")
    if clear:
        return f"Pick rows with {best}: it is {_points(lead)} ahead of random rows on average."
    side = "ahead" if lead >= 0 else "behind"
    return f"No strategy is clearly better than random rows here: {best} is {_points(lead)} {side} on average."


def _more_labels(evaluation: Evaluation) -> str:
    curve = evaluation.accuracy("method")[evaluation.best_method].groupby("labels").mean()
    if len(curve) < 2:
        return ""
    gain, (before, last) = curve.iloc[-1] - curve.iloc[-2], curve.index[-2:]
    doubling = min(gain / np.log2(last / before), (1 - curve.iloc[-1]) / 2)
    step = f"From {before:,} to {last:,} labels, accuracy {'rose' if gain >= 0 else 'fell'} by {_points(gain)}"
    if doubling < MIN_LEAD:
        return f"{step}, so more labels would buy little."
    return f"{step}. Twice as many again would buy up to about {counted(round(100 * doubling), 'point')}."


def accuracy_grid(evaluation: Evaluation, contest: str) -> Grid:
    """Mean accuracy in percent ± its standard deviation over the repeats."""
    by_budget = (100 * evaluation.accuracy(contest)).groupby("labels")
    means, deviations = by_budget.mean(), by_budget.std()
    cells = means.map("{:.1f}".format) + deviations.map(lambda one: "" if np.isnan(one) else f" ±{one:4.1f}")
    rows = [[name, *cells[name]] for name in cells]
    return Grid([contest, *(f"{labels:,} labels" for labels in means.index)], rows)


def evaluation_summary(table: Table, evaluation: Evaluation) -> Summary:
    assert table.target
    scores, sentences = evaluation.scores, findings(evaluation)
    how = (
        f"Accuracy in percent on {shortened(table.target.name, 40)}: the mean and standard deviation of "
        f"{counted(scores['repeat'].nunique(), 'repeat')}, each scoring all contenders on the same "
        f"{scores['held_out'].max():,} held-out rows. Methods and graphs get the same random labels; graphs are "
        f"compared by propagation, and strategies by {evaluation.first('method')}."
    )
    notes, used = table_notes(table), len(evaluation.truth.known)
    if used < (given := int((table.target.codes >= 0).sum())):
        notes.append(f"A random {used:,} of the {given:,} labelled rows stand for the table.")
    contests = list(scores["contest"].unique())
    return Summary(
        " ".join(sentences),
        [how, *(accuracy_grid(evaluation, contest) for contest in contests)],
        notes,
        ["Open the report for the learning curves, the calibration, the confusions and a picture of the graph."],
        {
            "findings": sentences,
            "best_method": evaluation.best_method,
            "accuracy": {name: evaluation.accuracy(name).groupby("labels").mean().to_dict() for name in contests},
            "columns": column_kinds(table),
        },
    )
