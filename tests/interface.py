"""What a program can see of likewise, as sets of names. `saved/interface-0.1.json` holds those of release 0.1."""

import inspect
import json
from pathlib import Path

import typer.main
from running import run
from tables import animals, keeping, saved

import likewise
from likewise.cli.main import app


def parameters(call):
    """Each with its default, and with its position where it can be passed by that."""
    return [
        f"{at if one.kind is one.POSITIONAL_OR_KEYWORD else '*'} {one.name}"
        + ("" if one.default is one.empty else f"={one.default!r}")
        for at, one in enumerate(inspect.signature(call).parameters.values())
    ]


def commands():
    return {
        name: [f"{option}={one.default!r}" for one in command.params for option in one.opts]
        for name, command in typer.main.get_command(app).commands.items()
    }


def calls():
    jobs = {name: getattr(likewise, name) for name in likewise.__all__ if name != "InputError"}
    estimators = {name: getattr(likewise.models, name) for name in likewise.models.__all__}
    methods = {
        f"{name}.{method}": getattr(estimator, method)
        for name, estimator in estimators.items()
        for method in ("fit", "partial_fit", "predict", "predict_proba", "transform", "ask")
        if hasattr(estimator, method)
    }
    return {name: parameters(call) for name, call in (jobs | estimators | methods).items()}


def json_keys():
    """Runs every command in the current folder. The columns that it writes are named too."""
    table = keeping(animals(90), 60)
    table.loc[3, "mass"], table.loc[5, "legs"], table.loc[7, "kind"] = None, 3000, "bee"
    given = saved(table, Path("zoo.csv")), "--target", "kind"
    quick = "--method", "poisson", "--strategy", "random", "--budget", 10, "--repeats", 1
    lines = dict.fromkeys(("label", "pick", "audit", "impute", "clean", "train", "stream", "columns"), given)
    lines |= {"evaluate": (*given, *quick), "predict": ("zoo.train.likewise", "zoo.csv"), "demo": ()}
    lines |= {"rules": ("zoo.train.likewise", "-o", "rules.csv")}
    keys = {name: list(_paths(json.loads(run(name, *line, "--json").out))) for name, line in lines.items()}
    return keys | {path.name: path.read_text("utf-8").splitlines()[0].split(",") for path in Path().glob("*.csv")}


def _paths(facts, prefix=""):
    for key, value in facts.items():
        yield prefix + key
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and key != "tried":
            yield from _paths(first, f"{prefix}{key}.")
