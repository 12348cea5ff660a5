import shutil
import time
from pathlib import Path

import httpx
import pandas as pd
from tables import animals, keeping, saved, tickets

import likewise
from likewise.jobs.serve import Session
from likewise.table.opening import open_sheet

TRUTH = animals(80)
ROWS = TRUTH.drop(columns="kind")
SAVED = Path(__file__).parents[1] / "saved"


def client_of(address):
    return httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60)


def test_a_kill_loses_no_confirmed_answer_and_answers_follow_their_rows(serve, tmp_path):
    process, address = serve(saved(ROWS, tmp_path / "zoo.csv"))
    with client_of(address) as client:
        for row in range(12):
            given = {
                "row": row,
                "version": 0,
                "label": TRUTH["kind"][row],
                "new": row not in TRUTH.index[TRUTH.duplicated("kind")],
            }
            client.post("answer", json=given).raise_for_status()
    process.kill()

    changed = pd.concat([TRUTH[1:], animals(20, seed=1)], ignore_index=True).sort_values("mass")
    path = saved(changed.drop(columns="kind"), tmp_path / "zoo.csv")
    with client_of(serve(path)[1]) as client:
        listed = client.get("rows?who=you").json()
    assert (len(listed["rows"]), [one["label"] for one in listed["unmatched"]]) == (11, [TRUTH["kind"][0]])
    given = likewise.label(path, "kind", labels=tmp_path / "zoo.answers.sqlite").table["kind"].to_numpy()
    assert given[given != ""].tolist() == changed["kind"][changed.index < 11].tolist()


def test_only_this_users_browser_gets_in(serve, tmp_path):
    _, address = serve(saved(ROWS, tmp_path / "zoo.csv"))
    root, answer = address.rsplit("/", 2)[0], {"row": 0, "version": 0, "label": "ant"}
    assert root.startswith("http://127.0.0.1:")
    with client_of(address) as client:
        refused = [
            client.get(f"{root}/"),
            client.get(f"{root}/api/label"),
            client.get(f"{root}/{'x' * 22}/api/label"),
            client.get("label", headers={"Host": "elsewhere.example"}),
            client.post("answer", json=answer, headers={"Origin": "http://elsewhere.example"}),
        ]
        assert [reply.status_code for reply in refused] == [403] * 5
        assert client.get("rows?who=you").json()["rows"] == []


def test_every_fifth_question_is_a_check_without_a_suggestion(address_of, tmp_path):
    cards = []
    with client_of(address_of(saved(keeping(TRUTH, 9), tmp_path / "zoo.csv"))) as client:
        card = client.get("label").json()["card"]
        for _ in range(50):
            cards.append(card)
            given = {
                "row": card["row"],
                "version": card["version"],
                "label": TRUTH["kind"][card["row"]],
                "then": "next",
            }
            card = client.post("answer", json=given).json()["card"]
        while (progress := client.get("progress").json())["frame"]["refitting"] or progress["given"] < 59:
            time.sleep(0.05)
    assert progress["checks"]["asked"] == 10
    assert [at for at, card in enumerate(cards, 1) if card["blind"]] == list(range(5, 51, 5))
    assert all(bool(card["suggestion"]) != card["blind"] for card in cards)


def test_a_user_who_outruns_the_refit_is_asked_no_more_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(Session, "request_refit", lambda _: None)
    table = tickets(150)
    session = Session(open_sheet(keeping(table, 30, "team")), tmp_path / "answers.sqlite", "team")
    asked = []
    for _ in range(60):
        asked.append(question := session.question())
        session.answer(question.row, 0, label := table["team"][question.row], new=label not in session.classes.slots())
    assert len({question.row for question in asked}) == 60
    assert [at for at, question in enumerate(asked, 1) if question.blind] == list(range(5, 61, 5))


def test_answers_of_format_1_still_find_their_rows(tmp_path):
    answers = shutil.copy(SAVED / "format-1" / "zoo.answers.sqlite", tmp_path)
    table = likewise.label(SAVED / "format-1" / "zoo.csv", "kind", labels=answers).table
    assert table["kind"].tolist() == ["ant", "bee", "cat", *[""] * 9]
