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
    "auto": "a blend of graphs, trees and ridge models, weighed on your labels",
    "propagation": "labels spread along shared values or links",
    "relaxation": "labels adjust to which classes tend to be neighbours",
    "poisson": "Poisson learning, made for very few labels",
    "naive-bayes": "each column votes alone; a baseline",
}


def check_choice(option: str, value: str, choices: Choices) -> None:
    if value not in choices:
        raise InputError(f"There is no {option} {value!r}. Choose one of: {', '.join(choices)}.")
