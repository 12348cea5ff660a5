"""`train` on a table in parts."""

from dataclasses import replace
from typing import Any

from likewise import progress
from likewise.cluster.counting import recounted
from likewise.cluster.table import load_distributed
from likewise.jobs.model import Model
from likewise.jobs.train import learn
from likewise.methods.learners.abdg import Abdg
from likewise.methods.training import Recipe
from likewise.report.intake import intake_notes
from likewise.table.table import TableOptions


def train_parts(source: Any, target: str, recipe: Recipe, seed: int, options: TableOptions) -> Model:
    """The sample settles the method, the cuts, the calibration and the rules. AbDG then counts every labelled row."""
    table = load_distributed(source, target, seed, options)
    trained, notes = learn(table.sample, recipe, seed), intake_notes(table.sample)
    voters, sampled = dict(trained.classifier.voters), sum(trained.counts)
    if trained.kaog and sampled < table.counts.sum():
        notes.append(f"kaog holds the {sampled:,} labelled rows of that sample.")
    if isinstance(voter := voters.get("abdg"), Abdg):
        progress.report("Counting the labelled rows", 0.8)
        voters["abdg"] = recounted(voter, table)
        classifier = replace(trained.classifier, voters=voters, shares=table.counts / table.counts.sum())
        trained = replace(trained, classifier=classifier, counts=table.counts.tolist())
    return Model(trained, tuple(notes), table.sample.inputs)
