"""Rules from an attribute graph's counts alone, as a stream keeps them.

A list of rules needs to know which rows the earlier ones leave, and counts of pairs do not say. So rows are sampled
from the tree of greatest mutual information given the class (Chow and Liu, 1968), and the rules are drawn from those.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import rel_entr

from likewise.arrays import Array
from likewise.features.items import Attribute, Flat, Items
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.naming import short_cuts
from likewise.graphs.operators import normalise_rows
from likewise.methods.rules.covering import MAX_ATTRIBUTES, Examples, sequential_covering
from likewise.methods.rules.rule import RuleList
from likewise.table.columns import Categories, Numbers, Sets

SYNTHETIC_ROWS = 6000
# Of a set or a text, only this many of the commonest members are sampled.
MAX_MEMBERS = 500


def rules_from_counts(graph: AttributeGraph, seed: int = 0) -> RuleList:
    """The figures of these rules are estimates for the counted rows, of which there must be some. None is held out."""
    rng, counted = np.random.default_rng(seed), float(graph.class_counts.sum())
    chosen = np.sort(np.argsort(-graph.information(), kind="stable")[:MAX_ATTRIBUTES])
    classes = rng.choice(graph.classes, SYNTHETIC_ROWS, p=normalise_rows(graph.class_counts))
    codes = _sample_tree(graph, np.intersect1d(chosen, graph.joined), classes, rng)
    attributes, columns = [], list[Flat]()
    for at in chosen.tolist():
        one = graph.vertices.attributes[at]
        attributes.append(one if one.cuts is None else replace(one, cuts=np.array(short_cuts(one.cuts))))
        if one.several:
            columns.append(Sets(one.name, _sample_members(graph, at, classes, rng), ()))
        else:
            own = codes[at] if at in codes else _sample_categorical(_with_empty(graph, at).T, classes, rng)
            columns.append(_column(attributes[-1], own))
    counts = np.vstack([graph.attribute_counts(at) for at in chosen])
    rules = sequential_covering(Examples(columns, classes, Items(tuple(attributes)), counted, counts), min_rows=2)
    return rules.scored(columns, classes, counted / SYNTHETIC_ROWS).renumbered(chosen)


def _sample_tree(graph: AttributeGraph, joined: Array, classes: Array, rng: np.random.Generator) -> dict[int, Array]:
    """For each of the `joined` attributes, each row's vertex given its class and its vertex in the tree's parent."""
    if not len(joined):
        return {}
    information = np.zeros((len(joined), len(joined)))
    for one, other in combinations(range(len(joined)), 2):
        pairs = _pairs_with_empty(graph, joined[one], joined[other])
        expected = pairs.sum(axis=1, keepdims=True) * pairs.sum(axis=0) / graph.class_counts.clip(1e-12)
        information[one, other] = 1 + rel_entr(pairs, expected + 1e-12).sum()
    order, parents = breadth_first_order(minimum_spanning_tree(-information), 0, directed=False)
    codes = {int(joined[0]): _sample_categorical(_with_empty(graph, joined[0]).T, classes, rng)}
    for child, parent in zip(joined[order[1:]].tolist(), joined[parents[order[1:]]].tolist(), strict=True):
        given = _pairs_with_empty(graph, parent, child).transpose(0, 2, 1)
        codes[child] = _sample_categorical(
            given.reshape(-1, given.shape[2]), codes[parent] * graph.classes + classes, rng
        )
    return codes


def _with_empty(graph: AttributeGraph, attribute: int) -> Array:
    """An attribute's vertices × classes, and a last line for the rows whose cell is empty."""
    counts = graph.attribute_counts(attribute)
    return np.vstack([counts, (graph.class_counts - counts.sum(axis=0)).clip(0)])


def _pairs_with_empty(graph: AttributeGraph, first: int, second: int) -> Array:
    pairs = np.pad(graph.pair_counts(first, second), ((0, 1), (0, 1), (0, 0)))
    pairs[:-1, -1] = graph.attribute_counts(first) - pairs[:-1].sum(axis=1)
    pairs[-1] = _with_empty(graph, second) - pairs.sum(axis=0)
    return np.asarray(pairs.clip(0))


def _sample_categorical(counts: Array, lines: Array, rng: np.random.Generator) -> Array:
    """For each of the `lines` of `counts`, a position drawn in proportion to them."""
    running = normalise_rows(counts + 1e-12).cumsum(axis=1) + np.arange(len(counts))[:, None]
    drawn = np.searchsorted(running.ravel(), lines + rng.random(len(lines))) - lines * counts.shape[1]
    return np.asarray(drawn.clip(0, counts.shape[1] - 1))


def _sample_members(graph: AttributeGraph, attribute: int, classes: Array, rng: np.random.Generator) -> csr_array:
    counts = graph.attribute_counts(attribute)
    common = np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_MEMBERS]
    probabilities = (counts[common] / graph.class_counts.clip(1e-12)).T[classes]
    rows, members = np.nonzero(rng.random(probabilities.shape) < probabilities)
    return csr_array((np.ones(len(rows), np.float32), (rows, common[members])), shape=(len(classes), len(counts)))


def _column(attribute: Attribute, codes: Array) -> Numbers | Categories:
    """Cells that fall in these vertices; one past the last is an empty cell."""
    if attribute.cuts is None:
        return Categories(attribute.name, np.where(codes < attribute.size, codes, -1), ())
    return Numbers(attribute.name, np.r_[attribute.cuts, np.finfo(float).max, np.nan][codes])
