"""The comparisons of Bertini's talk: `python benchmarks/talk_classifiers.py DATA kaog|abdg|kaogss|noise|rules`.

Accuracy is over ten folds, but for kaogss, which has the twelve official splits of 100 labels.
For the rules, the two small tables are dealt into folds five times.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, encoder, mislabelled, public, show, with_labels
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import likewise
from likewise.models import KAOGSS, AbDGClassifier, KAOGClassifier

FORMS = ("default", "published")
KAOG_TABLES = "acute heart soybean dermatology horse voting mammography audiology ctg annealing"
ABDG_TABLES = (
    "iris wine balance sonar credit image glass pima wdbc wpbc flags waveform spectf soybean segment spect blood "
    "haberman postoperative heart"
)
NOISE_TABLES = "balance blood credit dermatology glass haberman heart image iris pima sonar soybean voting wdbc wine"


def accuracy(model, table: pd.DataFrame, truth: np.ndarray, noise: float = 0.0) -> float:
    """Only training labels are changed, and the same ones for every model."""
    right, rng = 0, np.random.default_rng(0)
    for train, test in KFold(10).split(table):
        fitted = clone(model).fit(table.iloc[train], mislabelled(truth[train], noise, rng))
        right += np.sum(fitted.predict(table.iloc[test]) == truth[test])
    return 100 * right / len(truth)


def by_table(models: dict, names: str, data: Path, noise: float = 0.0) -> pd.DataFrame:
    tables = {name: public(data, name) for name in names.split()}
    return pd.DataFrame(
        {key: {name: accuracy(model, *table, noise) for name, table in tables.items()} for key, model in models.items()}
    )


def kaogss(data: Path) -> pd.DataFrame:
    figures = {}
    for path in sorted(data.glob("ssl/*.npz")):
        stored = np.load(path)
        points, truth = stored["X"], np.unique(stored["y"], return_inverse=True)[1]
        for form in FORMS:
            right = []
            for rows in stored["labelled100"]:
                known = np.isin(np.arange(len(truth)), rows)
                right.append(
                    np.mean((KAOGSS(form=form).fit(points, np.where(known, truth, -1)).transduction_ == truth)[~known])
                )
            figures.setdefault(form, {})[path.stem] = 100 * np.mean(right)
    return pd.DataFrame(figures)


def noise(data: Path) -> pd.DataFrame:
    """As in the talk, kNN and the SVM are tuned, here by three inner folds."""
    tuned = partial(GridSearchCV, cv=KFold(3))
    others = {
        "kNN": tuned(KNeighborsClassifier(), {"n_neighbors": [1, 3, 7, 15]}),
        "tree": DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
        "SVM": tuned(SVC(), {"C": [0.3, 1, 10]}),
    }
    models = {f"KAOG {form}": KAOGClassifier(form=form) for form in FORMS}
    models |= {name: make_pipeline(encoder(), model) for name, model in others.items()}
    figures = {}
    for share in (0, 0.05, 0.1):
        found = by_table(models, NOISE_TABLES, data, share)
        figures |= {f"{share:.0%}": found.mean(), f"rank at {share:.0%}": found.rank(axis=1, ascending=False).mean()}
    return pd.DataFrame(figures)


def rules(data: Path) -> pd.DataFrame:
    lines = []
    for name in ("iris", "wine", "mushroom"):
        table, truth = public(data, name)
        for train, test in RepeatedKFold(n_splits=10, n_repeats=1 if name == "mushroom" else 5, random_state=0).split(
            table
        ):
            model = likewise.train(with_labels(table, truth).iloc[train], "target")
            found = model.rules().predict(table.iloc[test]), model.predict(table.iloc[test]).labels
            lines.append((name, len(model.rules()), *(100 * np.mean(one == truth[test]) for one in found)))
    figures = pd.DataFrame(lines, columns=["table", "most rules", "by rules", "by the model"])
    return figures.groupby("table").agg({"most rules": "max", "by rules": "mean", "by the model": "mean"})


KAOGS = {f"{metric} {form}": KAOGClassifier(metric, form=form) for metric in ("heom", "hvdm") for form in FORMS}
COMPARISONS = {
    "kaog": partial(by_table, KAOGS, KAOG_TABLES),
    "abdg": partial(by_table, {form: AbDGClassifier(form=form) for form in FORMS}, ABDG_TABLES),
    "kaogss": kaogss,
    "noise": noise,
    "rules": rules,
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("comparison", choices=COMPARISONS)
    args = parser.parse_args()
    figures = COMPARISONS[args.comparison](args.data)
    if args.comparison not in ("noise", "rules"):
        figures.loc["mean"] = figures.mean()
    show(args.comparison, figures)


if __name__ == "__main__":
    main()
