"""The rules in a file that likewise saved: a model, or the state of a stream."""

import os
from pathlib import Path

from likewise.files.archive import load_archive
from likewise.jobs.model import model_of
from likewise.jobs.rules import Rules
from likewise.jobs.stream.state import KIND, rule_counts, state_of


def saved_rules(path: str | os.PathLike[str]) -> Rules:
    path = Path(path).expanduser()
    kind, content = load_archive(path)
    if kind != KIND:
        return model_of(path, kind, content).rules()
    return Rules.from_counts(*rule_counts(path, state_of(path, kind, content)), (path,))
