"""Which answers are checks, and which checks count as skipped."""

import numpy as np
import pandas as pd
import pytest

from likewise import InputError
from likewise.table.checks import check_cells
from likewise.table.table import load_table

TABLE = pd.DataFrame({"id": list("abcdefgh"), "x": np.arange(8) / 3, "y": ["01", "02", *[None] * 6]})
KEYS = dict(zip(TABLE["id"], load_table(TABLE, "y", id="id").keys, strict=True))


def plain(**labels):
    return pd.DataFrame({"y": list(labels.values()), "likewise_row": [KEYS[name] for name in labels]})


def drawn(**labels):
    return plain(**labels).assign(likewise_check=check_cells([KEYS[name] for name in labels], len(TABLE)))


def marked(**labels):
    return plain(**labels).assign(likewise_check="yes")


def checks(*answers, table=TABLE):
    loaded = load_table(table, "y", id="id", labels=list(answers))
    return tuple("".join(loaded.names(rows)) for rows in (loaded.target.checks, loaded.target.skipped_checks))


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([plain(c="01", d=None)], ("", "")),
        ([marked(e="01", c="02", d=None)], ("ce", "d")),
        ([marked(c=None, d=None)], ("", "cd")),
        ([drawn(c=None, d=None)], ("", "")),
        ([drawn(h="01", c=None, f="02", d=None, e=None)], ("fh", "c")),
        ([drawn(h="01", c=None, f="02", d=None, e=None)[::-1]], ("fh", "c")),
        ([drawn(h="01", c=None, f="02")[2:], drawn(h="01", c=None, f="02")[:2]], ("fh", "c")),
        ([drawn(h="01", c="02", f="02")[:2]], ("ch", "")),
        ([pd.concat([drawn(h="01", c=None), drawn(d=None, e="02")])], ("eh", "d")),
        ([marked(c="01", d="01", e=None), plain(c="02", d=1, e="01")], ("d", "ce")),
        ([plain(e="01"), marked(e=None)], ("", "e")),
        ([marked(c="01", d=None, e="01"), marked(c="02", d="01", e=None)], ("cde", "")),
        ([marked(c="typo"), plain(c="01")], ("", "c")),
    ],
)
def test_a_check_stands_while_its_label_is_its_blind_answer(answers, expected):
    assert checks(*answers) == expected


@pytest.mark.parametrize("marks", [[True, False], [1, 0], [1.0, np.nan], ["x", " No"], ["TRUE", "FALSE"], ["y", "NA"]])
@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_no_is_no_check(marks, ending, tmp_path):
    frame, path = plain(c="01", d="02").assign(Likewise_Check=marks), tmp_path / f"answers.{ending}"
    getattr(frame, {"xlsx": "to_excel"}.get(ending, f"to_{ending}"))(path, index=False)
    assert checks(frame) == checks(path) == ("c", "")


def test_the_header_may_have_spaces():
    assert checks(drawn(c="01").set_axis(["Y", "Likewise Row", "Likewise Check"], axis=1)) == ("c", "")


def test_deleted_checks_are_an_error():
    with pytest.raises(InputError, match=r"lacks 2 checks \(number 1 and 3 in likewise_check\)"):
        checks(drawn(c=None, d="01", e=None, f="02").dropna(), drawn(g="01", h="01", a="01", b="02"))


def test_checks_become_plain_labels_once_the_table_has_grown():
    grown = pd.concat([TABLE, pd.DataFrame({"id": ["i"], "x": [9.5]})])
    answers = drawn(h="01", c=None, f="02")
    assert checks(answers, marked(d="01"), table=grown) == ("d", "")
    loaded = load_table(grown, "y", id="id", labels=answers)
    assert len(loaded.target.known) == 4
    assert "gained or lost rows since 2 checks" in loaded.notes[-1]


def test_a_column_of_checks_in_the_table_itself_is_pointed_out():
    assert "only in a file that is given as --labels" in load_table(TABLE.assign(likewise_check="yes"), "y").notes[-1]


def test_an_entity_over_several_rows_is_one_check():
    answers = pd.DataFrame({"id": list("ccdd"), "y": ["01", None, None, None], "likewise_check": "yes"})
    assert checks(answers, table=pd.concat([TABLE, TABLE])) == ("c", "d")


def test_the_note_counts_the_checks():
    note = load_table(TABLE, "y", id="id", labels=drawn(h="01", c=None, f="02", d=None)).notes[-1]
    assert note == "Took 2 answers from --labels. Checks: 2 answered, 1 skipped or changed since, 1 still to answer."


def test_a_target_carries_its_checks():
    target = load_table(TABLE, "y", id="id", labels=marked(c="01", d=None, f="02")).target
    changed = target.answered(np.array([2, 5]), pd.Series(["00", "02"]), np.arange(8))
    found = [target.take(np.array([5, 3, 0, 2])), target.take(slice(3, None)), target.without(np.array([2])), changed]
    expected = [([0, 3], [1]), ([2], [0]), ([5], [3]), ([5], [2, 3])]
    assert [(one.checks.tolist(), one.skipped_checks.tolist()) for one in found] == expected
