"""What the contests of `evaluate` found, in plain words and tables. Every figure in a sentence is read from a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from likewise.catalog import GRAPHS, GUESSES, LABEL_METHODS, PICK_STRATEGIES
from likewise.graphs.views import Views
from likewise.methods.active.simulation import COMMONEST
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds, table_notes
from likewise.table.table import Table
from likewise.table.target import Target
from likewise.words import counted, shortened

# A lead is clear if it is this many standard errors over the repeats, and at least this many points.
STANDARD_ERRORS, MIN_LEAD = 2.5, 1.0
# Accuracy is extrapolated only from two budgets that lie this factor apart; between closer ones noise dominates.
MIN_STEP = 1.5
USES_ANSWERS = " (uses the answers)"
_MEANINGS = {"method": {**LABEL_METHODS, **GUESSES}, "graph": GRAPHS, "strategy": PICK_STRATEGIES}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`predictions` are each method's on the held-out rows at the largest budget: truth, predicted and confidence."""

    scores: pd.DataFrame
    predictions: pd.DataFrame
    views: Views
    truth: Target
    classes: tuple[str, ...]

    @property
    def contests(self) -> list[str]:
        return list(self.scores["contest"].unique())

    def accuracy(self, contest: str) -> pd.DataFrame:
        """(Labels, repeat) × contenders, the best on average first."""
        scores = self.scores[self.scores["contest"] == contest]
        wide = scores.pivot(index=["labels", "repeat"], columns="contender", values="accuracy")
        wide = wide[scores["contender"].unique()]
        return wide[wide.mean().sort_values(ascending=False, kind="stable").index]

    def first(self, contest: str) -> str:
        """The contender that was entered first: likewise's own choice, unless the user named others."""
        return str(self.scores.loc[self.scores["contest"] == contest, "contender"].iloc[0])

    @cached_property
    def best_method(self) -> str:
        """The first method, unless another is clearly ahead of it."""
        accuracy = self.accuracy("method").drop(columns=COMMONEST)
        leader, first = str(accuracy.columns[0]), self.first("method")
        return leader if _clearly_ahead(accuracy, leader, first) else first

    @cached_property
    def best_strategy(self) -> str:
        """Of those clearly ahead of random rows, auto, unless another is clearly ahead of it. With none, "random"."""
        accuracy = self.accuracy("strategy")
        ahead = [name for name in _fair_strategies(accuracy) if _clearly_ahead(accuracy, name, "random")]
        if "auto" in ahead and not _clearly_ahead(accuracy, ahead[0], "auto"):
            return "auto"
        return next(iter(ahead), "random")


def meaning(contest: str, contender: str) -> str:
    return _MEANINGS[contest][contender.removesuffix(USES_ANSWERS)]


def _fair_strategies(accuracy: pd.DataFrame) -> list[str]:
    return [name for name in accuracy.columns if name != "random" and not name.endswith(USES_ANSWERS)]


def _clearly_ahead(accuracy: pd.DataFrame, one: str, other: str) -> bool:
    """A paired test over the repeats, which one repeat never passes."""
    leads = 100 * (accuracy[one] - accuracy[other]).groupby("repeat").mean()
    return bool(leads.mean() > STANDARD_ERRORS * leads.sem() and leads.mean() > MIN_LEAD)


def _means(accuracy: pd.DataFrame) -> pd.DataFrame:
    """Labels × contenders, in percent, rounded as the tables show them."""
    return (100 * accuracy.groupby("labels").mean()).round(1)


def _averages(accuracy: pd.DataFrame) -> "pd.Series[float]":
    """Each contender's mean over all budgets, rounded likewise."""
    return (100 * accuracy.mean()).round(1)


def _compared(accuracy: pd.DataFrame, one: str, other: str) -> str:
    """How `one` stands to `other` on average, whether that may be chance, and the largest budget that disagrees."""
    means, averages = _means(accuracy), _averages(accuracy)
    lead, leads = round(averages[one] - averages[other], 1), (means[one] - means[other]).round(1)
    side, opposite = ("ahead of", "behind") if lead >= 0 else ("behind", "ahead")
    words = f"{abs(lead):.1f} points {side} {other} on average" if lead else f"level with {other} on average"
    if lead and not (_clearly_ahead(accuracy, one, other) or _clearly_ahead(accuracy, other, one)):
        chance = "one repeat cannot tell from chance" if len(accuracy) == len(means) else "may be chance"
        words += f", which {chance if abs(lead) > MIN_LEAD else 'is too little to matter'}"
    if len(against := leads[(leads if lead >= 0 else -leads) <= -MIN_LEAD]):
        words += f"; at {against.index[-1]:,} labels it is {abs(against.iloc[-1]):.1f} {opposite}"
    return words


def _method(evaluation: Evaluation) -> str:
    accuracy, best = evaluation.accuracy("method"), evaluation.best_method
    means = _means(accuracy)
    last, labels = means.iloc[-1], means.index[-1]
    methods = last.drop(COMMONEST)
    top, guessing = str(methods.idxmax()), f"guessing the commonest class gets {last[COMMONEST]:.1f}%"
    # Where one class has nearly all rows, a point can be most of the errors.
    if last[top] - last[COMMONEST] <= min(2 * MIN_LEAD, (100 - last[COMMONEST]) / 4):
        return (
            f"From {labels:,} labels no method does much better than a guess: "
            f"the best, {top}, gets {last[top]:.1f}% right, and {guessing}."
        )
    bayes = f", and naive-bayes {last['naive-bayes']:.1f}%" if "naive-bayes" in last and best != "naive-bayes" else ""
    opening = f"Label with {best}" if last[best] > last[COMMONEST] else f"Do not rely on {best}"
    sentence = f"{opening}: from {labels:,} labels it gets {last[best]:.1f}% right, where {guessing}{bayes}."
    # The best on average, and the best at the largest budget.
    for rival in dict.fromkeys([str(methods.index[0]), top if last[top] >= last[best] + MIN_LEAD else best]):
        if rival != best:
            sentence += f" The method {rival} is {_compared(accuracy, rival, best)}."
    return sentence


def _graph(evaluation: Evaluation) -> str:
    accuracy = evaluation.accuracy("graph")
    if "links" not in accuracy or len(accuracy.columns) < 2:
        return ""
    ahead = accuracy.columns[0]
    behind = accuracy.columns[1] if ahead == "links" else "links"
    return f"Of the graphs, {ahead} ({GRAPHS[ahead]}) is {_compared(accuracy, ahead, behind)}."


def _strategy(evaluation: Evaluation) -> str:
    accuracy, best = evaluation.accuracy("strategy"), evaluation.best_strategy
    if not (fair := _fair_strategies(accuracy)):
        return ""
    if best == "random":
        which = " that works without the answers" * (len(fair) < len(accuracy.columns) - 1)
        compared = _compared(accuracy, fair[0], best)
        return f"No strategy{which} is shown to beat random rows here: the best of them, {fair[0]}, is {compared}."
    sentence = f"Pick rows with {best}: it is {_compared(accuracy, best, 'random')}."
    if fair[0] != best:
        sentence += f" The strategy {fair[0]} is {_compared(accuracy, fair[0], best)}."
    return sentence


def _more_labels(evaluation: Evaluation) -> str:
    """Extrapolates the last gain for each doubling of the labels, to at most half of the errors that are left."""
    curve = _means(evaluation.accuracy("method"))[best := evaluation.best_method]
    last, reached = curve.index[-1], curve.iloc[-1]
    if not len(earlier := curve[curve.index * MIN_STEP <= last]):
        return ""
    before, gain = earlier.index[-1], round(reached - earlier.iloc[-1], 1)
    change = f"{'rose' if gain > 0 else 'fell'} by {abs(gain):.1f} points to" if gain else "stayed at"
    step = f"From {before:,} to {last:,} labels, the accuracy of {best} {change} {reached:.1f}%"
    rate, left = gain / np.log2(last / before), 100 - reached
    if left < 2 * MIN_LEAD:
        return f"{step}, which leaves {f'only {left:.1f} points' if left else 'nothing'} to gain."
    if gain <= 0:
        return f"{step}: the added labels did not help."
    if rate < MIN_LEAD:
        return f"{step}, which is less than a point for each doubling of the labels."
    return f"{step}. Going on to {2 * last:,} labels may add about {counted(round(min(rate, left / 2)), 'point')}."


def accuracy_grid(evaluation: Evaluation, contest: str) -> Grid:
    """Mean accuracy in percent ± its standard deviation over the repeats, and the average over several budgets."""
    accuracy = evaluation.accuracy(contest)
    deviations = 100 * accuracy.groupby("labels").std()
    cells = _means(accuracy).map("{:.1f}".format) + deviations.map(lambda one: "" if np.isnan(one) else f" ±{one:4.1f}")
    cells = cells.rename("{:,} labels".format)
    if len(cells) > 1:
        cells.loc["average"] = _averages(accuracy).map("{:.1f}".format)
    return Grid([contest, *cells.index], [[name, *cells[name]] for name in cells])


def _left_out(table: Table, evaluation: Evaluation) -> list[str]:
    assert table.target
    given, used = table.target.codes >= 0, evaluation.truth.codes >= 0
    # With links every row stays, and those whose label was dropped count as unlabelled.
    counts = {"labelled": (used.sum(), given.sum()), "unlabelled": ((~used).sum(), (~given).sum())}
    return [
        f"A random {some:,} of the {whole:,} {kind} rows stand for the table."
        for kind, (some, whole) in counts.items()
        if some < whole
    ]


def evaluation_summary(table: Table, evaluation: Evaluation) -> Summary:
    assert table.target
    scores, contests = evaluation.scores, evaluation.contests
    sentences = [sentence for find in (_method, _graph, _strategy, _more_labels) if (sentence := find(evaluation))]
    repeats = scores["repeat"].nunique()
    over = f"the mean ± standard deviation of {repeats} repeats, each" if repeats > 1 else "one repeat,"
    parts: list[str | Grid] = [
        f"Accuracy in percent on {shortened(table.target.name, 40)}: {over} scoring all contenders on the same "
        f"{scores['held_out'].max():,} held-out rows, whose labels were hidden. Methods and graphs get the same random "
        f"labels. Graphs are compared by the method propagation ({LABEL_METHODS['propagation']}), and strategies by "
        f"the method {evaluation.first('method')}."
    ]
    for contest in contests:
        grid = accuracy_grid(evaluation, contest)
        meanings = [[name, meaning(contest, name)] for name, *_ in grid.rows]
        parts += [grid, Grid([contest, "what it is"], meanings, widest=80)]
    return Summary(
        " ".join(sentences),
        parts,
        [*table_notes(table), *_left_out(table, evaluation)],
        ["Open the report for the learning curves, the calibration, the confusions and a picture of the graph."],
        {
            "findings": sentences,
            "best_method": evaluation.best_method,
            "accuracy": {name: evaluation.accuracy(name).groupby("labels").mean().to_dict() for name in contests},
            "columns": column_kinds(table),
        },
    )
