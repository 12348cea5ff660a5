"""Who takes part in `evaluate`, from the user's options."""

from collections.abc import Sequence

from likewise.catalog import FORMS, GRAPHS, LABEL_METHODS, PICK_STRATEGIES, check_choice
from likewise.errors import InputError
from likewise.graphs.views import Views
from likewise.methods.active.simulation import COMMONEST, Contender
from likewise.methods.base import Setting
from likewise.methods.labellers import WITH_FORMS, WITH_GRAPHS, graph_named

# Every strategy costs a run of the first method for each budget and repeat, so the others have to be asked for.
USUAL_STRATEGIES = ("auto", "margin", "coverage")
BASELINES = ("naive-bayes", COMMONEST)


def contests(
    views: Views, methods: Sequence[str], strategies: Sequence[str], graph: str, form: str
) -> dict[str, dict[str, Contender]]:
    """The contenders by name in each contest: "method", "graph" and "strategy".

    Methods and graphs get the same random labels. Strategies are judged by the first method.
    """
    for option, names, choices in (
        ("method", methods, LABEL_METHODS),
        ("strategy", strategies, PICK_STRATEGIES),
        ("graph", [graph], GRAPHS),
        ("form", [form], FORMS),
    ):
        for name in names:
            check_choice(option, name, choices)
    if graph == "links":
        graph_named(views, graph)
    usual = [name for name in LABEL_METHODS if views.columns or name in WITH_GRAPHS]
    if unfit := [name for name in methods if name not in usual]:
        raise InputError(f"{unfit[0]} needs columns to compare the rows by, and this table has only links.")

    def setting(method: str, on: str = graph) -> Setting:
        return Setting(method, form if method in WITH_FORMS else "default", on if method in WITH_GRAPHS else "auto")

    by_method = {name: Contender(setting(name)) for name in (*(methods or usual), *BASELINES[not views.columns :])}
    there = {"hypergraph": views.items.count, "neighbours": views.columns, "links": views.links is not None}
    by_graph = {name: Contender(setting("propagation", name)) for name, present in there.items() if present}
    judge = next(iter(by_method.values())).setting
    by_strategy = {}
    for name in (*(strategies or USUAL_STRATEGIES), "random"):
        peeks = form == "published" and name.startswith("scarcity")
        contender = Contender(judge) if name == "random" else Contender(judge, name, graph, peeks)
        by_strategy[name + " (uses the answers)" * peeks] = contender
    return {"method": by_method, "graph": by_graph, "strategy": by_strategy}
