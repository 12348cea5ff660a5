"""The options of `stream`, and the state that they start or must agree with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise.catalog import STREAM_METHODS, check_choice
from likewise.errors import InputError
from likewise.files.archive import load_archive
from likewise.jobs.stream.roles import Classes, Roles
from likewise.jobs.stream.state import State, state_of
from likewise.methods.streams.intake import Intake
from likewise.methods.streams.learner import Learner
from likewise.table.columns import Kind
from likewise.table.names import matching_columns, name_key
from likewise.table.schema import asked_kinds, conventions_of

# Learning every 10 rows follows a restless stream a little better, and takes twice as long.
EVERY = 25


@dataclass(frozen=True)
class Settings:
    """What shapes the model. An option that is None is taken from the saved state, if there is one."""

    target: str
    method: str | None = None
    every: int | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] | None = None
    decimal: str | None = None
    dates: str | None = None

    def state(self, path: Path | None) -> State:
        fresh = self._fresh()
        if path is None or not path.exists():
            return fresh
        saved = state_of(path, *load_archive(path))
        given = {"--method": self.method, "--chunk": self.every}
        for (option, old), new in zip(_options(saved).items(), _options(fresh).values(), strict=True):
            if given.get(option, new) and new != old:
                was = f"with {option} {old}" if old else f"without {option}"
                raise InputError(f"{path} was started {was}. Keep to that, or start afresh with another --state.")
        return saved

    def _fresh(self) -> State:
        check_choice("--method", self.method or "auto", STREAM_METHODS)
        conventions_of(self.missing, self.decimal, self.dates)
        if self.id and name_key(self.id) == name_key(self.target):
            raise InputError(f"'{self.target}' cannot be both --target and --id. Choose another column for one.")
        kinds = asked_kinds(self.kinds, list(self.kinds))
        declared = any(kinds.pop(name) is Kind.CATEGORY for name in matching_columns(self.target, kinds))
        conventions = {"missing": self.missing and list(self.missing), "decimal": self.decimal, "dates": self.dates}
        words = {name: kind.value for name, kind in kinds.items()}
        intake = Intake(typed=False, screen=True, lenient=True, kinds=words, conventions=conventions)
        roles = Roles(self.target, self.id, list(self.ignore))
        return State(Learner(self.method or "auto", intake), roles, Classes(declared), self.every or EVERY)


def _options(state: State) -> dict[str, Any]:
    roles, intake = state.roles, state.learner.intake
    return {
        "--target": name_key(roles.target),
        "--method": state.learner.method,
        "--chunk": state.every,
        "--id": roles.id and name_key(roles.id),
        "--ignore": ", ".join(sorted(map(name_key, roles.ignore))),
        "--kind": ", ".join(sorted(f"{name_key(name)}={kind}" for name, kind in intake.kinds.items())),
        **{f"--{name}": value for name, value in intake.conventions.items()},
    }
