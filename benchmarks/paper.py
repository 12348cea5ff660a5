"""The experiments of Aishwarya, Dhivya and Ramnandan on the 862 training genes: `python benchmarks/paper.py DATA`.

Five are scored fairly: a third of the genes is held out for every contender alike, in six repeats.
The last is scored as the paper does, on whatever genes a strategy has left unlabelled.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, show

from likewise.graphs.views import Views
from likewise.jobs.base import target_of, views_of
from likewise.methods.active.simulation import COMMONEST, Contender, Split, trials
from likewise.methods.registry import Setting
from likewise.report.evaluate import draw_curves
from likewise.report.plots import new_figure, save_figure
from likewise.table.table import load_table
from likewise.table.target import Target

TRAINING_GENES, REPEATS = 862, 6
FAIR_BUDGETS, PAPER_BUDGETS = (50, 100, 200, 300, 400, 500), tuple(range(100, 900, 100))
LINKS, HYPERGRAPH = (Setting("propagation", graph=graph) for graph in ("links", "hypergraph"))
PUBLISHED = Setting("propagation", "published", "hypergraph")
CENTRALITIES = {
    **{name: Contender(HYPERGRAPH, name, "hypergraph") for name in ("degree", "eigenvector", "coverage")},
    "random": Contender(HYPERGRAPH),
}


def scarcity(setting: Setting) -> dict[str, Contender]:
    peeking = {name: Contender(setting, name, "hypergraph", True) for name in ("scarcity-boost", "scarcity-sample")}
    return {**peeking, "naive-bayes": Contender(Setting("naive-bayes")), "random": Contender(setting)}


# Each with its contenders, whether it is nucleus against the rest, and whether it is scored fairly.
EXPERIMENTS = {
    "Degree on the links, 15 classes": (
        {"degree": Contender(LINKS, "degree", "links"), "random": Contender(LINKS)},
        False,
        True,
    ),
    "Links or hypergraph, nucleus": (
        {"links": Contender(LINKS), "hypergraph": Contender(HYPERGRAPH), COMMONEST: Contender(Setting(COMMONEST))},
        True,
        True,
    ),
    "Centralities, nucleus": (CENTRALITIES, True, True),
    "Centralities, 15 classes": (CENTRALITIES, False, True),
    "Scarcity, 15 classes": (scarcity(HYPERGRAPH), False, True),
    "Scarcity as published and scored": (scarcity(PUBLISHED), False, False),
}


def curves(views: Views, truth: Target, contenders: dict[str, Contender], fair: bool) -> pd.DataFrame:
    lines = []
    for repeat in range(REPEATS):
        split = Split.of(truth, 0, repeat)
        if not fair:
            split = Split(truth.known[:0], np.random.default_rng(repeat).permutation(truth.known), repeat)
        for name, contender in contenders.items():
            for trial in trials(views, truth, split, contender, FAIR_BUDGETS if fair else PAPER_BUDGETS):
                scored = split.held_out if fair else np.setdiff1d(truth.known, trial.given)
                lines.append((len(trial.given), repeat, name, np.mean(trial.codes[scored] == truth.codes[scored])))
    figures = pd.DataFrame(lines, columns=["labels", "repeat", "contender", "accuracy"])
    return figures.pivot_table("accuracy", ["labels", "repeat"], "contender")[list(contenders)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("-o", dest="picture", type=Path, default=Path("docs/pictures/paper-curves.png"))
    args = parser.parse_args()
    genes, links = (pd.read_parquet(args.data / folder / "genes.parquet") for folder in ("tables", "links"))
    table = load_table(genes[:TRAINING_GENES], "target", id="id", links=links)
    views, classes = views_of(table, 0), target_of(table)
    nucleus = Target.numbered((classes.codes == table.target.classes.index("nucleus")).astype(int), 2)
    with new_figure(9, 10) as figure:
        for axes, (title, (contenders, binary, fair)) in zip(
            figure.subplots(3, 2).flat, EXPERIMENTS.items(), strict=True
        ):
            accuracy = curves(views, nucleus if binary else classes, contenders, fair)
            show(title, 100 * accuracy.groupby("labels").mean().T)
            draw_curves(axes, accuracy, log=False)
            axes.set_title(title)
            axes.legend()
        save_figure(figure, args.picture)


if __name__ == "__main__":
    main()
