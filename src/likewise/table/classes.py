"""Whether a target holds classes, and not a measurement or a name for every row."""

import numpy as np
import pyarrow as pa

from likewise.errors import InputError
from likewise.table.distinct import Distinct, strings
from likewise.table.numbers import WrittenNumbers, are_codes
from likewise.table.screen import names_a_measure
from likewise.table.target import Target
from likewise.words import counted, listed, shortened

MOST_CLASSES = 1000
# Up to this many different numbers can be grades or codes.
FEW_CLASSES = 20
# More whole numbers than this are classes only if they count up from 0 or 1.
MANY_CODES = 50
# From this many labels on, classes repeat. Fewer may be one example of each.
MANY_LABELS = 200


def check_classes(target: Target, declared: bool) -> None:
    """Stops on a column that holds no classes. One that is `declared` a category need only keep to the limit."""
    different, labels = len(target.classes), int(np.count_nonzero(target.codes >= 0))
    examples = listed([shortened(name, 20) for name in target.classes[:: max(different // 3, 1)][:3]])
    held = f"it has {counted(different, 'different value')} in {counted(labels, 'label')}, such as {examples}"
    remedy = "Choose the column that holds the classes"
    if different > MOST_CLASSES:
        raise InputError(f"'{target.name}' is not a class column: {held}, and the limit is {MOST_CLASSES:,}. {remedy}.")
    if declared:
        return
    remedy += f", or pass --kind {target.name}=category if these are classes."
    if _is_measurement(target.name, strings(target.classes), labels):
        raise InputError(f"'{target.name}' is a measurement, not a class column: {held}. {remedy}")
    if labels >= MANY_LABELS and different > 0.9 * labels:
        raise InputError(f"'{target.name}' is not a class column: {held}. {remedy}")


def _is_measurement(name: str, classes: pa.Array, labels: int) -> bool:
    different = len(classes)
    if different < 5:
        return False
    written = WrittenNumbers(Distinct.of(classes))
    if written.numeric.mean() < 0.9 or are_codes(written.digits.filter(written.numeric)):
        return False
    values = written.read(written.shown_mark() or ".")
    values = values[np.isfinite(values)]
    seldom_repeated = 2 * different > labels
    if (values % 1).any():
        return bool(different > FEW_CLASSES or (seldom_repeated and (2 * values % 1).any()))
    # Classes that are numbered from 0 or 1 fill much of their range even when few rows are labelled.
    numbered = values.min() >= -1 and values.min() <= 10 and values.max() <= 5 * different
    if names_a_measure(name):
        return bool(different > FEW_CLASSES or (seldom_repeated and not numbered))
    return bool(not numbered and different > (FEW_CLASSES if seldom_repeated else MANY_CODES))
