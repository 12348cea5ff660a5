"""`evaluate`: which methods, graphs and strategies work on the user's own table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise import progress
from likewise.errors import InputError
from likewise.files.atomic import check_output, replacing
from likewise.graphs.views import Views
from likewise.jobs.contenders import contests
from likewise.jobs.inputs import check_evidence, labels_of, views_of
from likewise.jobs.result import Result
from likewise.methods.active.simulation import Contender, Split, Trial, pool_size, trials, usual_budgets
from likewise.methods.metrics import marks
from likewise.methods.validation import some_labelled
from likewise.parallel import in_parallel
from likewise.report.evaluate import Evaluation, evaluation_summary
from likewise.report.summary import Summary
from likewise.table.distinct import strings
from likewise.table.output import check_table_output, write_table
from likewise.table.sheet import Sheet, Source
from likewise.table.spelling import match_levels
from likewise.table.table import Table, TableOptions, load_table, several
from likewise.table.target import Target
from likewise.words import counted, listed, shortened

FEWEST_LABELS = 20
REPEATS = 3
# A larger table without links is stood for by this many labelled rows, and as many unlabelled ones.
MOST_ROWS = 3000


@dataclass(frozen=True, repr=False, eq=False)
class Evaluated(Result):
    """`write` writes the scores and NAME.report.html; or, to an .html path, the report and NAME.scores.csv."""

    evaluation: Evaluation

    @property
    def scores(self) -> pd.DataFrame:
        """A line for each contest, contender, number of labels and repeat. Scores lie from 0 to 1."""
        return self.evaluation.scores

    @property
    def frame(self) -> pd.DataFrame:
        return self.scores

    @property
    def table(self) -> Any:
        return self.source.sheet.for_lists(titled=False).native(self.scores)

    @cached_property
    def summary(self) -> Summary:
        return evaluation_summary(self.source, self.evaluation)

    @cached_property
    def report(self) -> str:
        """One self-contained page of HTML."""
        from likewise.report.evaluate_page import evaluation_page

        return evaluation_page(self.source, self.evaluation, self.summary)

    def paths(self, path: str | os.PathLike[str]) -> list[str]:
        return scores_and_report(self.source.sheet, os.fspath(path))

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        scores, report = self.paths(path)
        check_outputs([scores, report], self.source.inputs, force)
        page = self.report
        with replacing(Path(report)) as temporary:
            temporary.write_text(page, encoding="utf-8")
        return write_table(self.scores, scores, self.source.sheet.for_lists(titled=False))


def scores_and_report(sheet: Sheet, path: str) -> list[str]:
    if Path(path).suffix.lower() in (".html", ".htm"):
        return [sheet.output_beside(path, "scores.csv"), path]
    return [path, sheet.output_beside(path, "report.html")]


def check_outputs(paths: Sequence[str], inputs: Sequence[Path], force: bool) -> None:
    check_table_output(paths[0], inputs, force)
    check_output(Path(paths[1]), inputs, force)


def evaluate(
    table: Source | Sheet,
    target: str,
    *,
    method: str | Sequence[str] | None = None,
    strategy: str | Sequence[str] | None = None,
    budgets: int | Sequence[int] | None = None,
    repeats: int = REPEATS,
    one_vs_rest: Any = None,
    graph: str = "auto",
    form: str = "default",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Evaluated:
    """Hide known labels, and compare methods, graphs and strategies at several `budgets` of labels.

    >>> table = pd.DataFrame({"mass": np.r_[30:45, 80:95] / 10, "size": ["S"] * 15 + ["L"] * 15})
    >>> scores = evaluate(table, "size", method="poisson", strategy="random", budgets=10, repeats=1).scores
    >>> scores.query("contest == 'method'")[["contender", "accuracy"]].values.tolist()
    [['poisson', 1.0], ['naive-bayes', 1.0], ['commonest class', 0.5]]
    """
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise InputError(f"--repeats must be a whole number, 1 or more, not {repeats!r}.")
    source = load_table(table, target, **options)
    truth, classes = _truth(source, one_vs_rest)
    check_evidence(source)
    sizes = _budgets(several(budgets), len(truth.known))
    views, truth = _thinned(views_of(source, seed), truth, max(MOST_ROWS, 2 * sizes[-1]))
    entered = contests(views, several(method), several(strategy), graph, form)
    scores, predictions = _scored(views, truth, entered, sizes, repeats)
    return Evaluated(source, Evaluation(scores, predictions, views, truth, classes))


def _scored(
    views: Views, truth: Target, entered: dict[str, dict[str, Contender]], budgets: list[int], repeats: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores, and the methods' predictions at the largest budget. A contender in two contests runs once."""
    splits = [Split.of(truth, views.seed, repeat) for repeat in range(repeats)]
    runs = list(product(dict.fromkeys(one for named in entered.values() for one in named.values()), range(repeats)))
    outcomes, lines, predictions = {}, [], []

    def run(entry: tuple[Contender, int]) -> list[Trial]:
        with progress.listening(None):
            return list(trials(views, truth, splits[entry[1]], entry[0], budgets))

    for entry, outcome in zip(runs, in_parallel(run, runs), strict=True):
        outcomes[entry] = outcome
        progress.report("Comparing", 0.05 + 0.85 * len(outcomes) / len(runs))
    for contest, named in entered.items():
        for (name, contender), repeat in product(named.items(), range(repeats)):
            rows = splits[repeat].held_out
            who = {"contest": contest, "contender": name, **vars(contender.setting), "strategy": contender.strategy}
            for trial in outcomes[contender, repeat]:
                seen = {
                    "truth": truth.codes[rows],
                    "predicted": trial.codes[rows],
                    "confidence": trial.confidence[rows],
                }
                lines.append(
                    who | {"labels": len(trial.given), "repeat": repeat, "held_out": len(rows)} | marks(**seen)
                )
            if contest == "method":
                predictions.append(pd.DataFrame({"contender": name, **seen}))
    return pd.DataFrame(lines), pd.concat(predictions)


def _truth(source: Table, one_vs_rest: Any) -> tuple[Target, tuple[str, ...]]:
    assert source.target
    labels, classes = labels_of(source, needed=True), source.target.classes
    if len(labels.known) < FEWEST_LABELS:
        raise InputError(
            f"evaluate hides known labels, and needs at least {FEWEST_LABELS}; '{source.target.name}' has "
            f"{len(labels.known)}. Run `likewise pick` to choose more rows to label."
        )
    if one_vs_rest is None:
        return labels, classes
    code = int(match_levels(strings([str(one_vs_rest)]), strings(classes))[0])
    if code < 0:
        named = listed(map(shortened, classes), 12)
        raise InputError(f"There is no class '{one_vs_rest}' (--one-vs-rest). The classes are {named}.")
    codes = np.where(labels.codes < 0, -1, labels.codes != code)
    return Target.numbered(codes, 2), (classes[code], f"not {classes[code]}")


def _budgets(asked: Sequence[int], labels: int) -> list[int]:
    most = pool_size(labels)
    for budget in asked:
        if not isinstance(budget, int | np.integer) or not 2 <= budget <= most:
            raise InputError(
                f"A budget is a whole number from 2 to {most:,}, not {budget!r}: "
                f"a third of the {counted(labels, 'label')} are held out."
            )
    return sorted(set(asked)) or usual_budgets(labels)


def _thinned(views: Views, truth: Target, most: int) -> tuple[Views, Target]:
    """A table with links stays whole, since a sample would cut them."""
    rng = np.random.default_rng(views.seed)
    known = some_labelled(truth, most, rng)
    if views.links is not None:
        return views, truth.without(np.setdiff1d(truth.known, known))
    rows = np.sort(np.r_[known, rng.permutation(np.flatnonzero(truth.codes < 0))[:most]])
    return views.sample(rows), truth.take(rows)
