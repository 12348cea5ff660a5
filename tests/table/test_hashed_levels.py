"""A schema that holds digests in place of some levels."""

import json

import numpy as np
import pandas as pd
from tables import tickets

from likewise.files.codec import decode, encode
from likewise.table.schema import Schema

# printf strasse | sha256sum
STRASSE = " sha256:16d96952087774fe"


def streets(*names):
    return pd.DataFrame({"street": names})


def test_the_digest_is_that_of_the_folded_spelling():
    schema = Schema.fit(streets("Weg", "Straße")).with_hashed_levels({"street": np.array([False, True])})
    assert schema["street"].levels == (STRASSE, "Weg")
    assert [schema["street"].is_hashed(level) for level in (0, 1)] == [True, False]
    assert schema.with_hashed_levels({"street": np.array([False, True])}) == schema
    later = streets("STRASSE ", "weg", "Gasse", None)
    assert schema.read(later)[0].codes.tolist() == [0, 1, -1, -1]
    assert schema.widened(later)["street"].levels == (STRASSE, "Weg", "Gasse")


def test_a_cell_that_looks_like_a_digest_is_only_text():
    assert not any(map(Schema.fit(streets(STRASSE, "Weg"))["street"].is_hashed, (0, 1)))
    schema = Schema.fit(streets("Weg", "Straße")).with_hashed_levels({"street": np.array([False, True])})
    assert schema.read(streets(STRASSE, STRASSE.strip()))[0].codes.tolist() == [-1, -1]


def test_later_rows_get_the_same_codes_from_a_stored_schema():
    schema, later = Schema.fit(tickets()), tickets(seed=1)
    kept = {name: np.arange(len(schema[name].levels)) % 3 == 0 for name in ("message", "tags", "branch")}
    stored = json.dumps(encode(schema.with_hashed_levels(kept)))
    assert [f'"{word}"' in stored for word in schema["message"].levels[:3]] == [True, False, False]
    plain, hashed = (
        {one.name: one for one in each.read(later)} for each in (schema, decode(Schema, json.loads(stored)))
    )
    assert (plain["branch"].codes == hashed["branch"].codes).all()
    for name in "message", "tags":
        assert plain[name].members.nnz and not (plain[name].members != hashed[name].members).nnz


def test_examples_of_unreadable_cells_are_dropped():
    schema = Schema.fit(pd.DataFrame({"mass": [*map(str, np.arange(30) / 4), "ask Ann"]}), typed=False)
    assert schema["mass"].strays == ("ask Ann",)
    assert "Ann" not in json.dumps(encode(schema.with_hashed_levels({})))
