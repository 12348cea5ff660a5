"""Which columns are read as text, and which pretrained encoder each column of text or of pictures gets."""

import os
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.errors import InputError
from likewise.pretrained.encoder import Encoder
from likewise.pretrained.hub import IMAGE_MODEL, MULTILINGUAL_MODEL, TEXT_MODEL, NotFetchedError, UnavailableError
from likewise.table.columns import Kind
from likewise.table.distinct import FEW_VALUES, Distinct, matches, sample, texts_of
from likewise.table.kinds import Field
from likewise.table.lists import UNSPACED
from likewise.table.schema import Schema
from likewise.table.screening import ALL_DIFFERENT
from likewise.words import listed, shortened

ModelName: TypeAlias = str | os.PathLike[str] | None
NO_MODEL = "none"
# Four letters by themselves, or any of a script without spaces. Codes such as JFK and N14228 have no such word.
_WORD = r"(^|[^\pL\pN])[\pL\pM]{4,}($|[^\pL\pN])|\p{Hangul}|" + UNSPACED
# A column is in another language if most of so many samples of it are in the same one.
LANGUAGE_SAMPLES = 8


@dataclass(frozen=True)
class Encoders:
    """The user's choice of models; None is the default.

    With `by_names`, the labels are too few to go by and the classes' names must do. Any words then count as text,
    and the default model reads other languages too, since it does better there than nothing.
    """

    text: ModelName = None
    image: ModelName = None
    by_names: bool = False

    def fit(self, schema: Schema, cells: pd.DataFrame, asked: Collection[str] = ()) -> tuple[Schema, list[str]]:
        """The schema with its encoders, and notes on them. A column that is `asked` to be a category is only that."""
        texts = [
            replace(one, is_text=True)
            for one in schema.evidence
            if one.kind is Kind.TEXT
            or (one.kind is Kind.CATEGORY and one.name not in asked and self._are_names(one, len(cells)))
        ]
        texts, text_notes = self._with_text_model(texts, lambda name: Distinct.of(texts_of(cells[name])).texts)
        images, image_notes = self._with_image_model(schema, asked)
        return schema.with_fields([*texts, *images]), [*text_notes, *image_notes]

    def located(self, schema: Schema) -> Schema:
        """A saved schema with the very encoders that it was fitted with, ready to run."""
        return schema.with_fields(
            replace(one, encoder=one.encoder.located(self._place(one.encoder)))
            for one in schema.evidence
            if one.encoder
        )

    def _place(self, encoder: Encoder) -> ModelName:
        if (name := self.image if encoder.of_pictures else self.text) == NO_MODEL:
            raise InputError(
                f"This was trained with the encoder {encoder.name}. To do without, train with {encoder.option} none."
            )
        return name

    def _are_names(self, field: Field, rows: int) -> bool:
        """Many values in words, such as merchants or job titles; not `store 1`, `store 2` and so on."""
        if len(field.levels) <= FEW_VALUES and not (self.by_names and 2 * len(field.levels) > rows):
            return False
        return _are_words(field.level_texts)

    def _with_text_model(self, fields: list[Field], texts: Callable[[str], pa.Array]) -> tuple[list[Field], list[str]]:
        if not fields or self.text == NO_MODEL:
            return fields, []
        foreign = [one.name for one in fields if self.text is None and not is_english(texts(one.name))]
        notes, unread = [], [] if self.by_names else foreign
        if foreign:
            effect = "the default encoder reads it poorly" if self.by_names else "only its words count"
            notes.append(
                f"The text in {_named(foreign)} does not look English, so {effect}. "
                f"For its meaning, give --text-model {MULTILINGUAL_MODEL}."
            )
        if not (read := [one.name for one in fields if one.name not in unread]):
            return fields, notes
        try:
            encoder = Encoder.open(self.text or TEXT_MODEL)
        except UnavailableError as error:
            if self.text:
                raise
            return fields, [*notes, f"{error} So in {_named(read)} only the words count, and not their meaning."]
        notes.append(f"The meaning of {_named(read)} is read by {encoder.name}.")
        return [replace(one, encoder=encoder) if one.name in read else one for one in fields], notes

    def _with_image_model(self, schema: Schema, asked: Collection[str]) -> tuple[list[Field], list[str]]:
        """Pictures that cannot be read are set aside, unless they were asked for or are all that the table has."""
        fields = [one for one in schema.evidence if one.kind is Kind.IMAGE]
        if not fields or self.image == NO_MODEL:
            return [Field(one.name, Kind.IGNORED, "pictures") for one in fields], []
        try:
            encoder = Encoder.open(self.image or IMAGE_MODEL, of_pictures=True)
        except UnavailableError as error:
            if self.image or len(fields) == len(schema.evidence) or any(one.name in asked for one in fields):
                if isinstance(error, NotFetchedError):
                    raise NotFetchedError(f"{error} Offline, give a model's folder as --image-model.") from error
                raise
            return [Field(one.name, Kind.IGNORED, "pictures") for one in fields], [str(error)]
        note = f"The pictures in {_named([one.name for one in fields])} are read by {encoder.name}."
        return [replace(one, encoder=encoder, length=encoder.width) for one in fields], [note]


def ids_in_words(schema: Schema, cells: pd.DataFrame, by_names: bool) -> list[str]:
    """Columns such as products, with another name on every row, if there is nothing better to go by."""
    if any(not by_names or one.kind is Kind.TEXT for one in schema.evidence):
        return []
    ids = (one.name for one in schema.fields if one.kind is Kind.ID and one.why.startswith(ALL_DIFFERENT))
    return [name for name in ids if _are_words(Distinct.of(texts_of(cells[name])).texts)]


def _are_words(texts: pa.Array) -> bool:
    values = sample(texts)
    words = pc.unique(pc.replace_substring_regex(values, r"[^\pL]+", ""))
    return bool(len(words) > 2 and matches(values, _WORD).mean() > 0.5)


def is_english(texts: pa.Array) -> bool:
    """By langid.py (Lui and Baldwin, 2012). Names and codes, which are in no one language, count as English."""
    import py3langid  # slow to load

    some = pc.utf8_lower(pc.utf8_slice_codeunits(sample(texts), 0, 200)).to_pylist()
    count = LANGUAGE_SAMPLES if sum(map(len, some)) > 100 * LANGUAGE_SAMPLES else 1
    parts = [" ".join(some[at::count]) for at in range(min(count, len(some)))] or ["the"]
    languages = Counter(py3langid.classify(part)[0] for part in parts)
    [(commonest, count)] = languages.most_common(1)
    return commonest in ("en", "zxx") or 2 * count <= languages.total()


def _named(columns: list[str]) -> str:
    return listed((shortened(name, 30) for name in columns), 4)
