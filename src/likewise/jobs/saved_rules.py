"""The rules in a file that likewise saved: a model, or the state of a stream."""

import os
from pathlib import Path

from likewise.errors import InputError
from likewise.files.archive import load_archive
from likewise.jobs.model import model_of
from likewise.jobs.rules import Rules
from likewise.jobs.streaming.state import KIND, State
from likewise.methods.streams.fading import Fading


def saved_rules(path: str | os.PathLike[str]) -> Rules:
    path = Path(path).expanduser()
    kind, content = load_archive(path)
    if kind != KIND:
        return model_of(path, kind, content).rules()
    state = State.load(path)
    if state.learner.method != "abdg":
        raise InputError(f"{path} remembers rows, not rules. For rules, start a stream with --method abdg.")
    model = state.learner.model
    if not isinstance(model, Fading):
        raise InputError(f"{path} has learned no label yet, so it has no rules. Let the stream run on.")
    return Rules.from_counts(model.graph, state.learner.schema, state.roles.target, state.classes.names, (path,))
