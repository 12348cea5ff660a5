import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from likewise.features.distances import Metric
from likewise.graphs.kassociated import optimal_graph
from likewise.graphs.knn import MixedIndex
from likewise.models import KAOGClassifier
from likewise.table.schema import Schema

SEEDS = st.integers(0, 10_000)


def near(points):
    return cdist(points, points).argsort(axis=1)[:, 1:]


def literal_optimal_graph(points, codes):
    """Each kept component, as its rows, with its K and purity."""
    kept, earlier, neighbours = {}, 0, near(points)
    for k in range(1, min(len(points) - 1, 30) + 1):
        graph = nx.DiGraph()
        graph.add_nodes_from(range(len(points)))
        graph.add_edges_from(
            (row, other) for row in graph for other in neighbours[row, :k] if codes[row] == codes[other]
        )
        for rows in map(frozenset, nx.weakly_connected_components(graph)):
            purity = sum(degree for _, degree in graph.degree(rows)) / (2 * k * len(rows))
            inside = [old for old in kept if old <= rows]
            if all(purity >= kept[old][1] for old in inside):
                kept = {old: held for old, held in kept.items() if old not in inside} | {rows: (k, purity)}
        if graph.number_of_edges() / k < earlier:
            break
        earlier = graph.number_of_edges() / k
    return kept


def test_purity_and_replacement_worked_on_paper():
    # On a line: a a a b b at 0, 1, 2.5, 3.5, 6.
    # K = 1: 0 ⇄ 1 has purity 1; 2.5 points at a b and is alone, with 0; 6 → 3.5 has 1 link over 2 rows, so ½.
    # K = 2: the three a's have 5 links of 6, less pure than the pair inside, so they stay as they were.
    # The b's have 1 link of 4 (3.5 is as near to 1 as to 6, and the a comes first), so they stay too.
    neighbours = np.array([[1, 2], [0, 2], [3, 1], [2, 1], [3, 2]])
    graph = optimal_graph(neighbours, np.array([0, 0, 0, 1, 1]))
    assert graph.component.tolist() == [0, 0, 1, 2, 2]
    assert (graph.k.tolist(), graph.purity.tolist()) == ([1] * 5, [1, 1, 0, 0.5, 0.5])


@given(SEEDS)
def test_the_optimal_graph_matches_the_literal_one(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=40)
    points = rng.normal(size=(40, 2)) + rng.uniform(0, 8) * codes[:, None]
    found = optimal_graph(near(points), codes)
    parts = [np.flatnonzero(found.component == at) for at in np.unique(found.component)]
    kept = {frozenset(rows.tolist()): (found.k[rows[0]], found.purity[rows[0]]) for rows in parts}
    assert kept == literal_optimal_graph(points, codes)


@given(SEEDS)
def test_the_published_vote_matches_the_literal_one(seed):
    rng = np.random.default_rng(seed)
    codes = np.arange(40) % 2
    points, queries = rng.normal(size=(40, 2)) + 2 * codes[:, None], rng.normal(1, 1.5, (15, 2))
    span = np.ptp(points, axis=0)
    of_row = {row: held for rows, held in literal_optimal_graph(points / span, codes).items() for row in rows}
    found = KAOGClassifier("heom", form="published").fit(points, codes).predict(queries)
    for ranking, predicted in zip(cdist(queries / span, points / span).argsort(axis=1), found, strict=True):
        votes = np.zeros(2)
        for rank, row in enumerate(ranking, 1):
            votes[codes[row]] += (rank <= of_row[row][0]) * of_row[row][1] / of_row[row][0]
        assert votes[predicted] == pytest.approx(votes.max()) if votes.any() else predicted == codes[ranking[0]]


@given(SEEDS, st.sampled_from(["heom", "hvdm"]))
def test_distances_with_categories_and_empty_cells(seed, name):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=30), "c": rng.choice(list("pqr"), 30)}).mask(rng.random((30, 2)) < 0.15)
    codes, x = np.arange(30) % 2, table["x"]
    shares = pd.crosstab(table["c"], codes, normalize="index")

    def squared(one, other):
        by_number = ((one.x - other.x) / (x.max() - x.min() if name == "heom" else 4 * x.std(ddof=0))) ** 2
        if pd.isna(one.c) or pd.isna(other.c):
            return np.nan_to_num(by_number, nan=1) + 1
        by_value = one.c != other.c if name == "heom" else ((shares.loc[one.c] - shares.loc[other.c]) ** 2).sum()
        return np.nan_to_num(by_number, nan=1) + by_value

    columns = Schema.fit(table, screen=False).read(table)
    placed = Metric.fit(name, columns, codes, 2).embed(columns)
    expected = np.sort([[squared(one, other) for other in table.itertuples()] for one in table[:3].itertuples()])
    assert MixedIndex(placed).search(placed.take(slice(3)), 30).distances == pytest.approx(expected, abs=1e-3)
