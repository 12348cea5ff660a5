"""The checks that every registered learner must pass, and the stack's arithmetic beside literal formulas."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier
from tables import keeping, links_within_classes, tickets

from likewise.catalog import LABEL_METHODS
from likewise.features.encoders import Points
from likewise.files.archive import load_archive, save_archive
from likewise.files.codec import decode, encode
from likewise.graphs.knn import GridIndex, nearest_others
from likewise.graphs.views import Views
from likewise.methods.base import FittedLearner
from likewise.methods.ensemble.calibration import stack_weights
from likewise.methods.label_noise import NoisyLogLoss, redraw_by_priors
from likewise.methods.learners import ridge as ridge_module
from likewise.methods.learners.boosting import GradientBoosting
from likewise.methods.learners.kaogss import cut_labels, spread_labels
from likewise.methods.learners.ridge import fit_ridge
from likewise.methods.learners.trees import TreeEnsemble, tree_arrays
from likewise.methods.registry import AUDIT_LEARNERS, LEARNERS
from likewise.methods.validation import Folds
from likewise.table.table import load_table
from likewise.table.target import Target

SEEDS = st.integers(0, 10_000)
EVERY = LEARNERS | AUDIT_LEARNERS


@pytest.fixture(scope="module")
def problem():
    """An everyday table with links. One team follows a rule, without which boosting would not run."""
    truth = tickets(300).assign(team=lambda t: t["team"].mask(t["amount"] > 12, "refund"))
    links = links_within_classes(truth.rename(columns={"team": "kind", "ticket_id": "name"}))
    table = load_table(keeping(truth, 200, "team"), "team", id="ticket_id", links=links)
    return Views(table.columns, table.size, table.links), table.target, Folds.of(table.target, 0, 3)


def test_the_catalog_names_every_method():
    assert {"auto", *(name for name, entry in LEARNERS.items() if not entry.stacked)} == set(LABEL_METHODS)


@pytest.mark.parametrize("name", EVERY)
def test_a_learner_learns_and_is_data_that_scores_each_row_alone(name, problem, tmp_path):
    views, target, folds = problem
    fit = EVERY[name].learner.fit(views, target, folds)
    scores = np.nan_to_num(np.atleast_3d(fit.out_of_fold)).sum(axis=2)
    scores -= scores.mean(axis=0)
    assert (scores[np.arange(200), folds.held_out.codes] > 0).mean() > 0.65
    assert fit.transduction is None or len(fit.transduction.scores) == views.size
    assert (fit.model is None) == (EVERY[name].graph == "links")
    if fit.model:
        rows = views.placed_in(views.space)
        save_archive(tmp_path / "model", "model", {"model": encode(fit.model)})
        whole = fit.model.scores(rows)
        for copy in (
            decode(FittedLearner, load_archive(tmp_path / "model")[1]["model"]),
            pickle.loads(pickle.dumps(fit.model)),
        ):
            assert np.array_equal(copy.scores(rows), whole)
        assert fit.model.scores(rows.take([250]))[0] == pytest.approx(whole[250], abs=1e-4)


@pytest.mark.parametrize("name", EVERY)
def test_random_labels_cannot_be_told_out_of_fold(name, problem):
    views, target, _ = problem
    noise = Target.numbered(np.where(target.codes < 0, -1, np.random.default_rng(0).integers(2, size=300)), 2)
    folds = Folds.of(noise, 0, 3)
    if fit := EVERY[name].learner.fit(views, noise, folds):
        scores = np.nan_to_num(np.atleast_3d(fit.out_of_fold))
        for term in np.moveaxis(scores[:, 1] - scores[:, 0], 1, 0):
            assert not term.any() or np.corrcoef(term, folds.held_out.codes)[0, 1] < 0.2
    else:
        assert name == "gradient-boosting"


@pytest.mark.parametrize("name", LEARNERS)
def test_changing_a_rows_label_leaves_its_out_of_fold_score(name, problem):
    views, target, folds = problem
    codes = target.codes.copy()
    codes[folds.rows[0]] = (codes[folds.rows[0]] + 1) % target.n_classes
    changed = Target(codes, target.classes)
    before, after = (LEARNERS[name].learner.fit(views, one, Folds(one, folds.groups[:1])) for one in (target, changed))
    assert after.out_of_fold[0] == pytest.approx(before.out_of_fold[0], abs=1e-4)


def left_out(target, predict):
    """Refits without each row in turn. Scores are less the priors of the rows that were fitted."""
    labels, rows = target.one_hot().astype(float), np.arange(len(target.codes))
    return np.array([predict(rows != row, labels[rows != row], row) - labels[rows != row].mean(axis=0) for row in rows])


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([3, 40]))
def test_ridge_and_its_leave_one_out_scores(seed, width):
    rng = np.random.default_rng(seed)
    dense, sparse = rng.normal(2, 1, (20, width)).astype("f"), (rng.random((20, 4)) < 0.5).astype("f")
    features, target = np.hstack([dense, sparse]).astype(float), Target.numbered(np.arange(20) ** 2 % 3, 3)
    points, ridge = Points(dense, csr_array(sparse)), Ridge(0.3 * features.var(axis=0).sum())
    model, found = fit_ridge(points, Folds(target, (target.known,)), 0.3)
    expected = left_out(target, lambda kept, labels, row: ridge.fit(features[kept], labels).predict(features[[row]])[0])
    assert found == pytest.approx(expected, abs=1e-4)
    whole = ridge.fit(features, target.one_hot()).predict(features) - target.priors
    assert model.predict(points) == pytest.approx(whole, abs=1e-4)


@pytest.mark.parametrize("nystrom", [False, True])
def test_kernel_ridge_and_its_leave_one_out_scores(nystrom, monkeypatch):
    points, target = np.random.default_rng(0).normal(size=(24, 3)).astype("f"), Target.numbered(np.arange(24) % 3, 3)
    if nystrom:
        monkeypatch.setattr(ridge_module, "MAX_LANDMARKS", 8)
    model, found = ridge_module.fit_kernel_ridge(points, np.ones(3), Folds(target, (target.known,)), 0.1, 0)
    scaled = points / np.sqrt(cdist(points, points, "sqeuclidean").mean())
    features, among = (np.exp(-cdist(one, model.landmarks, "sqeuclidean")) for one in (scaled, model.landmarks))
    penalty = np.pad(0.1 * (among + 0.01 * nystrom * np.eye(len(among))), (0, 1))
    features = np.c_[features, np.ones(24)]

    def predict(kept, labels, row):
        return features[row] @ np.linalg.solve(features[kept].T @ features[kept] + penalty, features[kept].T @ labels)

    assert found == pytest.approx(left_out(target, predict), abs=1e-3)
    assert model.predict(points) == pytest.approx(predict(..., target.one_hot(), ...) - target.priors, abs=1e-3)


@settings(max_examples=10)
@given(SEEDS)
def test_the_stacks_weights_minimise_the_penalised_log_loss(seed):
    rng, codes = np.random.default_rng(seed), np.arange(30) % 3
    scores = rng.normal(size=(30, 3, 3)) + np.eye(3)[codes][:, :, None] * [2, 0.5, -2]

    def literal(weights):
        odds = np.exp(scores @ weights)
        return sum(-np.log(odds[row, codes[row]] / odds[row].sum()) for row in range(30)) + sum((weights - 1) ** 2) / 6

    expected = minimize(literal, np.ones(3), method="SLSQP", bounds=[(0, None)] * 3, tol=1e-12).x
    assert stack_weights(scores, Target.numbered(codes, 3)) == pytest.approx(expected, abs=1e-3)
    assert expected[2] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("n_rates", [1, 3])
def test_the_gradient_of_the_loss_for_label_noise(n_rates):
    rng, target = np.random.default_rng(0), Target.numbered(np.arange(12) % 3, 3)
    loss = NoisyLogLoss(target, redraw_by_priors(target), n_rates)
    values = np.r_[rng.normal(size=39), rng.uniform(0.05, 0.4, n_rates)]

    def at(values):
        return loss(values[:36].reshape(12, 3), values[36:])

    slopes = [(at(values + step)[0] - at(values - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(values))]
    assert np.r_[at(values)[1].ravel(), at(values)[2]] == pytest.approx(slopes, abs=1e-4)


def kaogss_problem(seed):
    points = np.random.default_rng(seed).normal(size=(25, 2))
    return points, np.r_[0, 1, 0, 1, 2, [-1] * 20], cdist(points, points).argsort(axis=1)[:, 1:]


def may_link(codes, one, other):
    return min(codes[one], codes[other]) < 0 or codes[one] == codes[other]


@given(SEEDS)
def test_kaogss_spreads_labels_over_the_k_associated_graph(seed):
    (points, codes, near), weights = kaogss_problem(seed), np.zeros((25, 25))
    distances, seeds = cdist(points, points), Target.numbered(codes, 3).one_hot()
    for row in range(25):
        for other in near[row, :10]:
            link = may_link(codes, row, other) * np.exp(
                -4 * (distances[row, other] / distances[row, near[row, 9]]) ** 2
            )
            weights[[row, other], [other, row]] += link
    step, expected = weights / np.sqrt(np.outer(weights.sum(axis=1), weights.sum(axis=1))), seeds
    for _ in range(40):
        expected = 0.9 * step @ expected + seeds
    assert spread_labels(nearest_others(points, 20), codes, seeds) == pytest.approx(expected, abs=1e-3)


@given(SEEDS)
def test_published_kaogss_joins_by_union_find_and_keeps_the_purer_component(seed):
    points, codes, near = kaogss_problem(seed)
    distances, classes, purity = cdist(points, points), codes.copy(), np.zeros(25)
    unit = np.mean([distances[row, near[row, 0]] for row in range(25)])

    def join(groups, one, other):
        groups[groups == groups[other]] = groups[one]

    for k in range(1, 21):
        links = [(row, other) for row in range(25) for other in near[row, :k] if may_link(codes, row, other)]
        degree, groups, offered = np.bincount(np.ravel(links), minlength=25), np.arange(25), codes.copy()
        for one, other in sorted(links, key=lambda link: distances[link] / unit - np.log(degree[[*link]].min())):
            if may_link(offered, one, other):
                join(groups, one, other)
                offered[groups == groups[one]] = max(offered[one], offered[other])
        inside, groups = [link for link in links if offered[link[0]] == offered[link[1]]], np.arange(25)
        for link in inside:
            join(groups, *link)
        for rows in (np.flatnonzero(groups == group) for group in set(groups[offered >= 0])):
            share = sum(one in rows for one, _ in inside) / (k * len(rows))
            taken = rows if share >= purity[rows].max() else rows[classes[rows] < 0]
            classes[taken], purity[taken] = offered[taken], share
        if (classes >= 0).all():
            break
    found = cut_labels(nearest_others(points, 20), codes)
    assert (found[0].tolist(), found[1].tolist()) == (classes.tolist(), pytest.approx(purity.tolist()))


def test_stored_trees_give_what_scikit_learns_did_and_refuse_a_broken_node():
    rng = np.random.default_rng(0)
    features, later = rng.normal(size=(2, 200, 4)).astype("f")
    codes = (features[:, 0] > 0) + (features[:, 1] > 0.5).astype(int)
    tree = DecisionTreeClassifier(max_depth=2).fit(features, codes)
    model = TreeEnsemble.of([tree_arrays(tree.tree_, tree.classes_, 3)], np.arange(0), np.zeros(3))
    assert model.predict(Points.of(later)) == pytest.approx(tree.predict_proba(later))
    with pytest.raises(ValueError, match="do not form trees"):
        replace(model, children=np.where(model.children > 2, 99, model.children))
    with pytest.raises(ValueError, match="more features"):
        replace(model, feature=model.feature + 9).predict(Points.of(later))

    options = {"learning_rate": 0.25, "max_leaf_nodes": 12, "min_samples_leaf": 5, "l2_regularization": 1}
    expected = HistGradientBoostingClassifier(max_iter=40, **options).fit(features, codes).decision_function(later)
    trees = GradientBoosting().boost(features, codes, np.arange(4), 3)
    found = TreeEnsemble.of(trees, np.arange(0), np.zeros(3)).predict(Points.of(later))
    assert found - found[0] == pytest.approx(expected - expected[0], abs=1e-4)


def test_equally_near_rows_are_the_same_for_a_query_alone_and_in_a_batch():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    points, queries = ((rng.integers(2, size=(rows, 12)) @ rotation).astype("f") for rows in (900, 200))
    index = GridIndex(points)
    assert [index.search(query[None], 8).rows[0].tolist() for query in queries] == index.search(
        queries, 8
    ).rows.tolist()
