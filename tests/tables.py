"""Seeded tables with a known answer."""

import io

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

KINDS = np.array(["ant", "bee", "cat"])


def animals(rows=300, seed=0, spread=1.0):
    """Three classes that show in two numbers and two categories. The class is the column `kind`."""
    rng = np.random.default_rng(seed)
    code = rng.permutation(np.arange(rows) % 3)

    def mostly(words, share):
        return np.array(words)[np.where(rng.random(rows) < share, code, rng.integers(3, size=rows))]

    return pd.DataFrame(
        {
            "mass": (10 + 4 * code + spread * rng.normal(size=rows)).round(2),
            "legs": (30 - 5 * (code == 1) + 1.5 * spread * rng.normal(size=rows)).round(2),
            "colour": mostly(["red", "yellow", "grey"], 0.8),
            "home": mostly(["hill", "hive", "house"], 0.6),
            "kind": KINDS[code],
        }
    )


def keeping(table, count, target="kind"):
    """The table with only its first `count` labels."""
    return table.assign(**{target: table[target].where(np.arange(len(table)) < count)})


def named(table):
    return table.assign(name=[f"n{row}" for row in range(len(table))])


def links_within_classes(table, each=3, seed=0):
    """Links from each row of a `named` table to a few others of its class."""
    rng = np.random.default_rng(seed)
    groups = [np.repeat(names.to_numpy(), each) for _, names in table.groupby("kind")["name"]]
    return pd.DataFrame({"from": np.concatenate(groups), "to": np.concatenate([rng.permutation(g) for g in groups])})


def noise(rows=300, seed=0):
    """Columns that say nothing about `kind`."""
    table = animals(rows, seed)
    return table.assign(kind=np.random.default_rng(seed + 1).permutation(table["kind"]))


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def accuracy(found, truth):
    return float(np.mean(np.asarray(found, object) == np.asarray(truth, object)))


TEAMS = ["billing", "delivery", "login", "refund", "warranty", "privacy", "careers", "press"]
TOPICS = [
    "invoice charged card twice",
    "parcel courier late address",
    "password locked reset code",
    "money back return receipt",
    "broken screen repair battery",
    "delete data consent export",
    "job interview vacancy salary",
    "article quote journalist photo",
]


def tickets(rows=400, seed=0):
    """An everyday table: an id, text, a date, a set, a vector, a skewed amount, codes, gaps and a long tail of classes.

    The class is the column `team`.
    """
    rng, world = np.random.default_rng(seed), np.random.default_rng(0)
    code = rng.choice(len(TEAMS), rows, p=np.array([40, 24, 14, 9, 6, 4, 2, 1]) / 100)
    shown = np.where(rng.random((3, rows)) < 0.75, code, rng.integers(len(TEAMS), size=(3, rows)))
    filler = ["hello", "please", "help", "my", "the", "again", "today", "thanks", "order", "still", "why", "not"]
    return pd.DataFrame(
        {
            "ticket_id": [f"T-{seed}{row:05d}" for row in rng.permutation(rows)],
            "message": [
                " ".join(rng.permutation([*rng.choice(TOPICS[at].split(), 2), *rng.choice(filler, 6)]))
                for at in shown[0]
            ],
            "opened": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D"),
            "tags": [f"t{at % 5}|{rng.choice(['new', 'vip', 'app'])}" for at in shown[1]],
            "embedding": list((world.normal(size=(8, 6))[code] + rng.normal(size=(rows, 6))).round(3)),
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(2 + shown[2] % 3, 1).round(2)),
            "branch": [f"{at:04d}" for at in rng.zipf(1.6, rows) % 40],
            "team": np.array(TEAMS)[code],
        }
    )


def as_text(table):
    """`tickets` as a text file holds it."""
    return table.assign(embedding=[str(vector.tolist()) for vector in table["embedding"]])


def orders(rows=240, seed=0):
    """An everyday table with no mistake, as texts: codes, units, dates, a dependency, a sum and a product."""
    rng = np.random.default_rng(seed)
    states = {"Köln": "NW", "Bochum": "NW", "Leipzig": "SN", "Dresden": "SN", "Stuttgart": "BW", "Hamburg": "HH"}
    prices = {"bolt": 1.25, "washer": 0.4, "bracket": 7.9, "hinge": 12.5, "spring": 3.15}
    town, part = (pd.Series(rng.choice(list(names), rows)) for names in (states, prices))
    count, net = rng.integers(1, 12, rows), rng.lognormal(3, 1, rows).round(2)
    tax = (net * rng.choice([0.07, 0.19], rows)).round(2)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(360, size=rows), "D")
    money = {"price": part.map(prices), "amount": count * part.map(prices), "net": net, "tax": tax, "gross": net + tax}
    columns = {
        "order_id": [f"SO-{1000 + row:05d}" for row in range(rows)],
        "town": town,
        "state": town.map(states),
        "zip": rng.choice([f"{code:05d}" for code in range(1067, 30_000, 2011)], rows),
        "email": [f"user{row}@example.org" for row in range(rows)],
        "part": part,
        "count": count,
        **{name: [f"{value:.2f}" for value in values] for name, values in money.items()},
        "ordered": ordered.strftime("%d/%m/%Y"),
        "shipped": (ordered + pd.to_timedelta(rng.integers(9, size=rows), "D")).strftime("%Y-%m-%d"),
        "weight": [f"{value:.1f} kg" for value in rng.normal(9, 1.5, rows)],
        "height": rng.normal(172, 9, rows).round().astype(int),
        "term": rng.choice(["30 days", "6 months", "1 year", "2 years"], rows),
        "seat": [f"{rng.integers(1, 30)}{rng.choice(list('ABCDEF'))}" for _ in range(rows)],
        "paid": rng.choice(["yes", "no"], rows),
    }
    return pd.DataFrame(columns).astype(str)


COMPLAINTS = {
    "billing": ["I was charged twice", "the invoice shows the wrong amount", "my credit card payment failed"],
    "delivery": ["my parcel has not arrived", "the courier left the box in the rain", "shipping takes far too long"],
    "login": ["I forgot my password", "my account is locked", "I cannot sign in with my username"],
}


def complaints(rows=90, seed=0):
    """English sentences, none of which has the name of its class, `team`."""
    rng = np.random.default_rng(seed)
    teams = np.resize(list(COMPLAINTS), rows)
    openings, endings = ["Hello, ", "Dear team, ", "Sorry, but ", "Again "], [".", " today.", ", please help.", " :("]
    texts = [
        rng.choice(openings) + COMPLAINTS[team][row // 3 % 3] + rng.choice(endings) for row, team in enumerate(teams)
    ]
    return pd.DataFrame({"message": [f"{text} Ref {100 + row}" for row, text in enumerate(texts)], "team": teams})


def drawn(shape, seed):
    """As PNG. Colour, size and place say nothing of the shape."""
    rng = np.random.default_rng(seed)
    image, colour = Image.new("RGB", (96, 64), "white"), tuple(rng.integers(160, size=3).tolist())
    x, y, size = rng.integers(20, 40, 3).tolist()
    if shape == "disc":
        ImageDraw.Draw(image).circle((x, y), size // 2, colour)
    for left in range(0, 96, size // 2) if shape == "stripes" else ():
        ImageDraw.Draw(image).rectangle((left, 0, left + 4, 64), colour)
    image.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def messages(rows=480, seed=0):
    """Short texts in 60 classes such as `warranty_refund`, in the column `topic`. Each has its class's two words."""
    things = "warranty billing parcel card screen battery invoice voucher account printer".split()  # noqa: SIM905
    wishes = "refund repair delay damage question upgrade".split()  # noqa: SIM905
    rng, pairs = np.random.default_rng(seed), [(thing, wish) for thing in things for wish in wishes]
    starts, ends = ["Hello, about my", "I write about the", "Please look at this"], ["thanks", "today", "again"]
    chosen = [pairs[at % 60] for at in range(rows)]
    texts = [
        f"{rng.choice(starts)} {thing} {wish} {rng.choice(ends)}, case {at}" for at, (thing, wish) in enumerate(chosen)
    ]
    return pd.DataFrame({"message": texts, "topic": ["_".join(pair) for pair in chosen]})


def genes(count=120, seed=0):
    """Two rows a gene, with sets and gaps, and links that mostly join genes of one `place`. The first has many."""
    rng, codes = np.random.default_rng(seed), np.arange(count) % 3
    names, places = [f"G{1000 + at}" for at in range(count)], np.array(["nucleus", "cytoplasm", "membrane"])[codes]
    rows = [
        (name, f"motif{code}|motif{rng.integers(3, 9)}", rng.choice([f"complex {code}", None]), place)
        for name, code, place in zip(names * 2, [*codes] * 2, [*places] * 2, strict=True)
    ]
    links = [(names[at], names[(at + 3) % count]) for at in range(count)] + [
        (names[0], other) for other in names[6:36:3]
    ]
    return pd.DataFrame(rows, columns=["gene", "motifs", "complex", "place"]), pd.DataFrame(links, columns=["a", "b"])
