"""Every base learner, with what it takes and needs, and the learners behind each `--method`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from likewise.catalog import FORMS, GRAPHS, LABEL_METHODS, METRICS, SHAPES, check_choice
from likewise.errors import InputError
from likewise.graphs.views import NO_LINKS
from likewise.methods.base import Learner
from likewise.methods.learners import leave_one_out as loo
from likewise.methods.learners.abdg import AbdgLearner, AodeLearner
from likewise.methods.learners.boosting import GradientBoosting
from likewise.methods.learners.content import ContentKernelRidge, ContentRidge
from likewise.methods.learners.kaog import KaogLearner
from likewise.methods.learners.kaogss import Kaogss
from likewise.methods.learners.links import LinkRidge, LinkSpreading
from likewise.methods.learners.naive_bayes import NaiveBayes
from likewise.methods.learners.poisson import Poisson
from likewise.methods.learners.propagation import HyperedgePropagation, NeighbourSpreading, Propagation
from likewise.methods.learners.prototypes import Prototypes
from likewise.methods.learners.relaxation import Relaxation
from likewise.methods.learners.ridge import AdaptiveRidge, GraphKernelRidge, HighDimensionalRidge, KernelRidge, Ridge
from likewise.methods.learners.trees import ExtraTrees, GraphExtraTrees
from likewise.words import listed


@dataclass(frozen=True)
class Entry:
    """A learner with its defaults. It takes `--form` and `--graph` if it has hyperparameters of those names.

    One that is `stacked` belongs to `auto`; the others are methods of their own. If it reads a fixed `graph`, it is
    left out when another is asked for. One that is `distributed` runs on a cluster: on the table's sample, unless
    cluster/fit.py has a form of it for the whole table.
    """

    learner: Learner
    stacked: bool = False
    graph: str | None = None
    needs_columns: bool = True
    distributed: bool = True

    def takes(self, name: str) -> bool:
        return name in {field.name for field in fields(self.learner)}

    def applies(self, graph: str, columns: bool, links: bool) -> bool:
        """Under this `--graph`, on a table that has or lacks `columns` and `links`."""
        wanted = graph == "auto" or self.graph in (None, graph)
        return wanted and (columns or not self.needs_columns) and (links or self.graph != "links")


LEARNERS: dict[str, Entry] = {
    "extra-trees": Entry(ExtraTrees(), stacked=True),
    "gradient-boosting": Entry(GradientBoosting(), stacked=True),
    "aode": Entry(AodeLearner(), stacked=True),
    "ridge": Entry(Ridge(), stacked=True),
    "adaptive-ridge": Entry(AdaptiveRidge(), stacked=True),
    "high-dimensional-ridge": Entry(HighDimensionalRidge(), stacked=True),
    "kernel-ridge": Entry(KernelRidge(), stacked=True),
    "graph-kernel-ridge": Entry(GraphKernelRidge(), stacked=True, graph="neighbours"),
    "graph-extra-trees": Entry(GraphExtraTrees(), stacked=True, graph="neighbours"),
    "neighbour-spreading": Entry(NeighbourSpreading(), stacked=True, graph="neighbours"),
    "hyperedge-propagation": Entry(HyperedgePropagation(), stacked=True, graph="hypergraph"),
    "content-ridge": Entry(ContentRidge(), stacked=True),
    "content-kernel-ridge": Entry(ContentKernelRidge(), stacked=True),
    "prototypes": Entry(Prototypes(), stacked=True, graph="neighbours"),
    "link-spreading": Entry(LinkSpreading(), stacked=True, graph="links", needs_columns=False),
    "link-ridge": Entry(LinkRidge(), stacked=True, graph="links"),
    "propagation": Entry(Propagation(), needs_columns=False),
    "relaxation": Entry(Relaxation(), needs_columns=False, distributed=False),
    "poisson": Entry(Poisson(), needs_columns=False, distributed=False),
    "naive-bayes": Entry(NaiveBayes()),
    "kaogss": Entry(Kaogss(), distributed=False),
    "kaog": Entry(KaogLearner()),
    "abdg": Entry(AbdgLearner()),
}
# The stack of `audit`, whose every learner scores all the labelled rows.
AUDIT_LEARNERS: dict[str, Entry] = {
    "repeated-extra-trees": Entry(loo.LogLift(loo.RepeatedExtraTrees(), floor=0.02)),
    **{name: LEARNERS[name] for name in ("ridge", "adaptive-ridge", "high-dimensional-ridge", "content-ridge")},
    "content-kernel-ridge-lift": Entry(loo.LogLift(ContentKernelRidge(), keep_scores=True)),
    "kernel-ridge-lift": Entry(loo.LogLift(KernelRidge(), keep_scores=True)),
    "graph-kernel-ridge-lift": Entry(loo.LogLift(GraphKernelRidge(), keep_scores=True), graph="neighbours"),
    "neighbour-vote": Entry(loo.LogLift(loo.NeighbourVote()), graph="neighbours"),
    "link-vote": Entry(loo.LinkVote(), graph="links", needs_columns=False),
    "leave-one-out-link-ridge": Entry(loo.LeaveOneOutLinkRidge(), graph="links"),
}
# The methods that have a published form beside the default one, and those that can run on a chosen graph.
WITH_FORMS = {name for name, entry in LEARNERS.items() if entry.takes("form")}
WITH_GRAPHS = {"auto", *(name for name, entry in LEARNERS.items() if entry.takes("graph"))}


@dataclass(frozen=True)
class Setting:
    """A user's choice, by the names in the catalog."""

    method: str = "auto"
    form: str = "default"
    graph: str = "auto"

    def check(self) -> None:
        check_choice("method", self.method, LABEL_METHODS)
        check_choice("form", self.form, FORMS)
        check_choice("graph", self.graph, GRAPHS)
        if self.form != "default" and self.method not in WITH_FORMS:
            raise InputError(f"{self.method} has only one form. --form is for {listed(sorted(WITH_FORMS))}.")
        if self.graph != "auto" and self.method not in WITH_GRAPHS:
            raise InputError(f"{self.method} cannot change its graph. --graph is for {listed(sorted(WITH_GRAPHS))}.")

    @property
    def reads_names(self) -> bool:
        """Whether the classes' names can stand in for labels."""
        return self.method == "auto" and LEARNERS["prototypes"].applies(self.graph, True, False)

    def learners(self, columns: bool, links: bool, parameters: Mapping[str, Any] | None = None) -> dict[str, Learner]:
        """For a table that has or lacks `columns` and `links`. Each learner gets those `parameters` that it takes."""
        self.check()
        if self.graph == "links" and not links:
            raise InputError(NO_LINKS)
        chosen = {
            name: entry
            for name, entry in LEARNERS.items()
            if (entry.stacked if self.method == "auto" else name == self.method)
            and entry.applies(self.graph, columns, links)
        }
        if not chosen:
            asked = f"--graph {self.graph}" if self.method == "auto" else f"--method {self.method}"
            raise InputError(f"{asked} reads the columns, and none is evidence. Leave it out for links alone.")
        given = {"form": self.form, "graph": self.graph, **(parameters or {})}
        check_choice("metric", given.get("metric", "hvdm"), METRICS)
        check_choice("shape", given.get("shape", "complete"), SHAPES)
        return {
            name: replace(entry.learner, **{key: value for key, value in given.items() if entry.takes(key)})
            for name, entry in chosen.items()
        }
