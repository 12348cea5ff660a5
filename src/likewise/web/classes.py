"""The Classes view, and the routes that change the classes."""

from collections import Counter

import numpy as np
from fastapi import APIRouter, Body

from likewise.jobs.serve.session import Source
from likewise.web.page import AppPage, Screen

api = APIRouter()


@api.get("/classes")
def classes_screen(page: AppPage) -> Screen:
    session = page.session
    with session.lock:
        session.refresh()
        labels, in_table, answers = session.labels(), session.classes.in_table(), session.history.answers()
        descriptions = list(map(session.classes.description, labels.classes))
    given, suggested = (
        np.bincount(labels.codes[np.isin(labels.sources, sources)], minlength=len(labels.classes)).tolist()
        for sources in ([Source.TABLE, Source.YOU], [Source.MODEL])
    )
    answered = Counter(answers.values())
    return page.screen(
        classes=[
            {
                "name": name,
                "description": descriptions[at],
                "labelled": given[at],
                "suggested": suggested[at],
                "answers": answered[name],
                "in_table": in_table[name],
            }
            for at, name in enumerate(labels.classes)
        ]
    )


@api.post("/classes/add")
def add(page: AppPage, name: str = Body(), description: str = Body("")) -> Screen:
    return page.screen(batch=page.session.change(lambda: [page.session.classes.adding(name, description)]))


@api.post("/classes/edit")
def edit(page: AppPage, name: str = Body(), new_name: str = Body(), description: str = Body()) -> Screen:
    return page.screen(batch=page.session.change(lambda: page.session.classes.editing(name, new_name, description)))


@api.post("/classes/merge")
def merge(page: AppPage, name: str = Body(), into: str = Body()) -> Screen:
    return page.screen(batch=page.session.change(lambda: page.session.classes.merging(name, into)))


@api.post("/classes/remove")
def remove(page: AppPage, name: str = Body(embed=True)) -> Screen:
    return page.screen(batch=page.session.change(lambda: page.session.classes.removing(name)))
