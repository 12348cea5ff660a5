from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.features.items import Items
from likewise.graphs.attribute import AttributeGraph
from likewise.methods.learners.abdg import AODE, published_scores
from likewise.models import AbDGClassifier
from likewise.table.schema import Schema

SEEDS = st.integers(0, 10_000)


def random_table(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.choice(list("pqr"), (60, 4)), columns=list("abcd")), np.arange(60) % 3


def graph_of(table, codes):
    columns = Schema.fit(table, screen=False).read(table)
    return AttributeGraph.fit(Items.fit(columns, np.unique), columns, codes, 3), columns


def test_weights_worked_on_paper():
    table = pd.DataFrame({"sky": ["sun", "sun", "sun", "rain", "rain"], "wind": ["low", "low", "high", "low", "high"]})
    model = AbDGClassifier().fit(table, ["out", "in", "out", "out", "in"])
    gamma, delta = model.vertex_weights_["out"], model.edge_weights_["out"]
    assert gamma.to_dict() == pytest.approx(
        {("sky", "sun"): 2 / 3, ("sky", "rain"): 1 / 2, ("wind", "low"): 2 / 3, ("wind", "high"): 1 / 2}
    )
    assert delta.droplevel([0, 2]).to_dict() == {
        ("sun", "low"): 1 / 2,
        ("sun", "high"): 1,
        ("rain", "low"): 1,
        ("rain", "high"): 0,
    }


@given(SEEDS)
def test_the_default_rule_matches_the_literal_one(seed):
    table, codes = random_table(seed)
    graph, columns = graph_of(table, codes)
    same = (table == table.iloc[0]).to_numpy()
    expected = np.zeros(3)
    for code in range(3):
        own = same[codes == code]
        single = (own.sum(axis=0) + 1 / 3) / (len(own) + 1)
        for centre in range(4):
            given_centre = (own[own[:, centre]].sum(axis=0) + single) / (own[:, centre].sum() + 1)
            expected[code] += single[centre] * np.delete(given_centre, centre).prod() / 3
    assert AODE(graph).joined(graph.vertices.codes(columns))[0] == pytest.approx(expected / expected.sum(), abs=1e-4)


@given(SEEDS, st.sampled_from(["complete", "chain"]))
def test_the_published_rule_matches_the_literal_one(seed, shape):
    table, codes = random_table(seed)
    graph, columns = graph_of(table, codes)
    same = (table == table.iloc[0]).to_numpy()

    def shares(rows):
        return np.bincount(codes[rows], minlength=3) / rows.sum()

    by_vertices = np.prod([shares(rows) for rows in same.T], axis=0)
    pairs = combinations(same.T, 2) if shape == "complete" else pairwise(same.T)
    by_edges = np.sum([shares(one & other) for one, other in pairs], axis=0)
    found = published_scores(graph, graph.vertices.codes(columns), graph.vertices.incidence(columns), shape)[0]
    assert found == pytest.approx(0.2 * by_vertices / by_vertices.sum() + 0.8 * by_edges / by_edges.sum(), abs=0.02)


@given(SEEDS, st.integers(6, 59))
def test_counting_in_two_goes_gives_the_same_weights(seed, cut):
    table, codes = random_table(seed)
    whole = AbDGClassifier().fit(table, codes)
    pieces = AbDGClassifier().partial_fit(table[:cut], codes[:cut]).partial_fit(table[cut:], codes[cut:])
    pd.testing.assert_frame_equal(pieces.edge_weights_.sort_index(), whole.edge_weights_.sort_index())
