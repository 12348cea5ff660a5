"""Each kernel beside a slow, literal version of its formula."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from likewise.graphs import centrality
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.knn import nearest_others
from likewise.graphs.search import Index
from likewise.methods.learners.poisson import poisson
from likewise.methods.learners.propagation import propagate, propagate_as_published
from likewise.methods.learners.relaxation import relax
from likewise.table.target import Target

SEEDS = st.integers(0, 10_000)


def random_incidence(seed, rows=14, items=9):
    return (np.random.default_rng(seed).random((rows, items)) < 0.3).astype(np.float32)


def random_labels(seed, rows=14):
    return Target.numbered(np.r_[0, 1, 2, np.random.default_rng(seed).choice([-1, -1, -1, 0, 1, 2], rows - 3)], 3)


@given(SEEDS)
def test_propagation_on_the_hypergraph(seed):
    held, seeds = random_incidence(seed), random_labels(seed).one_hot()
    weights = np.zeros((14, 14))
    for members in map(np.flatnonzero, held.T):
        for one in members:
            for other in members[members != one]:
                weights[one, other] += (len(members) - 1) ** -1.5
    step, expected = weights / weights.sum(axis=1, keepdims=True).clip(1e-12), seeds
    for _ in range(5):
        expected = 0.5 * step @ expected + seeds
    assert propagate(Hypergraph.by_rarity(csr_array(held)), seeds) == pytest.approx(expected, abs=1e-4)


@given(SEEDS)
def test_published_propagation_settles_where_each_row_is_its_neighbours_mean(seed):
    held, labels = np.c_[random_incidence(seed), np.ones(14, np.float32)], random_labels(seed)
    found = propagate_as_published(Hypergraph.as_published(csr_array(held)), labels.one_hot())
    mean = held @ held.T @ found
    expected = np.where(labels.codes[:, None] >= 0, labels.one_hot(), mean / mean.sum(axis=1, keepdims=True))
    assert found == pytest.approx(expected, abs=1e-3)


def test_poisson_learning_solves_its_equation():
    graph, labels = nx.to_numpy_array(nx.complete_bipartite_graph(6, 8)), random_labels(0)
    sources = (labels.one_hot() - labels.priors) * (labels.codes[:, None] >= 0)
    assert (np.diag(graph.sum(axis=1)) - graph) @ poisson(graph, labels) == pytest.approx(sources, abs=1e-3)


def test_relaxation_learns_that_links_join_unlike_rows():
    graph, truth = nx.to_numpy_array(nx.cycle_graph(40)), np.arange(40) % 2
    labels = Target.numbered(np.where(np.arange(40) % 10 < 8, truth, -1), 2)
    assert relax(graph, labels, np.zeros((40, 2))).argmax(axis=1).tolist() == truth.tolist()


@given(SEEDS, st.booleans())
def test_centralities_match_networkx(seed, on_hypergraph):
    held = np.c_[random_incidence(seed), np.arange(14) < 13]
    weights = held @ held.T * (1 - np.eye(14))
    graph = centrality.shared_hyperedges(csr_array(held)) if on_hypergraph else csr_array(weights)
    plain = nx.from_numpy_array(weights)
    degrees = dict(plain.degree(weight="weight"))
    covered = [sum(link["weight"] / degrees[other] for other, link in plain[row].items()) for row in plain]
    leading = nx.eigenvector_centrality(
        nx.from_numpy_array(held @ held.T) if on_hypergraph else plain, 1000, 1e-10, weight="weight"
    )
    assert centrality.degree(graph) == pytest.approx(list(degrees.values()))
    assert centrality.coverage(graph) == pytest.approx(covered)
    assert centrality.pagerank(graph) == pytest.approx(list(nx.pagerank(plain, tol=1e-10).values()), abs=1e-6)
    assert centrality.eigenvector(graph) == pytest.approx(list(leading.values()), abs=1e-5)


@given(SEEDS)
def test_exact_neighbours(seed):
    points = np.random.default_rng(seed).normal(size=(30, 4))
    expected = np.sort(cdist(points, points, "sqeuclidean"), axis=1)[:, 1:6]
    assert nearest_others(points, 5).distances == pytest.approx(expected, abs=1e-4)


def test_approximate_neighbours_find_nine_in_ten():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20, 12))[rng.integers(20, size=20_000)] * 3 + rng.normal(size=(20_000, 12))
    found = Index(points, queries=10**6).search(points[:200], 10).rows
    truth = cdist(points[:200], points).argsort(axis=1)[:, :10]
    assert np.mean([np.isin(one, other).mean() for one, other in zip(found, truth, strict=True)]) > 0.9


@given(st.lists(st.integers(0, 3), min_size=5, max_size=60), SEEDS)
def test_every_fold_has_its_share_of_each_class(codes, seed):
    codes = np.array(codes)
    folds = Target.numbered(codes, 4).stratified_folds(5, seed)
    assert all(np.ptp(np.bincount(folds[codes == code], minlength=5)) <= 1 for code in set(codes))
