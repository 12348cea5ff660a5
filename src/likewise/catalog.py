"""The names that users choose among, each with its line of help. Nothing heavy is imported here."""

from collections.abc import Mapping

from likewise.errors import InputError

Choices = Mapping[str, str]

FORMS: Choices = {
    "default": "the form that measures best",
    "published": "the method as its authors wrote it",
}

GRAPHS: Choices = {
    "auto": "whatever suits the method and the table",
    "hypergraph": "rows that share values",
    "neighbours": "rows that lie close together",
    "links": "rows joined by --links",
}

LABEL_METHODS: Choices = {
    "auto": "graphs, decision trees and linear models vote, weighed on your labels",
    "propagation": "labels spread along shared values or links",
    "relaxation": "labels adjust to which classes tend to be neighbours",
    "poisson": "labels spread between close rows, in a way made for very few labels",
    "naive-bayes": "each column votes alone; a baseline",
    "kaogss": "labels spread through groups of close rows that agree on a class",
    "kaog": "the nearest labelled rows vote, more so where their group is of one class",
    "abdg": "values and pairs of values vote for the classes they were seen with",
}

# `evaluate` scores this beside the methods. It cannot be chosen.
GUESSES: Choices = {"commonest class": "every row gets the class with the most labels; a baseline"}

TRAIN_METHODS: Choices = {
    "auto": "the model of `label`, which learns from the unlabelled rows too",
    "kaog": "the nearest labelled rows vote; the model holds those rows",
    "abdg": "values and pairs of values vote; the model holds only counts",
}

STREAM_METHODS: Choices = {
    "auto": "experts with short and long memories, mixed by their recent loss",
    "kaoginc": "K-associated components, added and aged",
    "kaogincssl": "kaoginc that also keeps its guesses for unlabelled rows",
    "abdg": "an attribute graph with fading counts, whose state `likewise rules` reads",
}

METRICS: Choices = {
    "hvdm": "two values are close if they go with the same classes",
    "heom": "two values are equal or they are not",
}

SHAPES: Choices = {
    "complete": "edges between every two columns",
    "chain": "edges between adjacent columns",
}

PICK_STRATEGIES: Choices = {
    "auto": "rows that stand for many others which are still in doubt",
    "degree": "rows with the most neighbours",
    "eigenvector": "rows whose neighbours are themselves well connected",
    "pagerank": "rows reached most often by stepping from neighbour to neighbour",
    "coverage": "rows whose neighbours have few other neighbours",
    "scarcity-boost": "rows whose neighbours have few others, favouring rare classes",
    "scarcity-sample": "rows whose neighbours have few others, passing over common classes",
    "margin": "rows whose two likeliest classes are closest",
    "random": "rows drawn by chance; a baseline",
}

AUDIT_METHODS: Choices = {
    "auto": "graphs, trees and ridge models, pooled with the share of wrong labels",
    "compatibility": "rows whose class rarely lies beside any of their neighbours' classes",
    "margin": "rows whose neighbourhood is torn between two classes",
}

REPAIR_METHODS: Choices = {
    "auto": "similar rows, regression and the attribute graph, weighed on the known cells",
    "abdg": "the attribute graph alone; quicker and coarser",
}


def check_choice(option: str, value: str, choices: Choices) -> None:
    if value not in choices:
        raise InputError(f"There is no {option} {value!r}. Choose one of: {', '.join(choices)}.")
