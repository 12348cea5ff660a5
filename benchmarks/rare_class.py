"""Whether 50 picks, ten at a time, find a class of 0.2% that lies apart: `python benchmarks/rare_class.py`.

In the generated table, the class's numbers are those of ordinary rows of one class, with a quarter of the columns moved
by four standard deviations.
"""

import numpy as np
from common import arguments, generated, with_labels

import likewise


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--rows", type=int, default=100_000)
    rows, found = parser.parse_args().rows, 0
    for seed in range(10):
        table, truth = generated(rows, seed)
        rare, moved = np.flatnonzero(truth == f"c{seed}")[: rows // 500], table.columns[seed : seed + 5]
        table.loc[rare, moved] += 4 * table[moved].std()
        truth[rare], known = "rare", np.zeros(0, int)
        while len(known) < 50 and "rare" not in truth[known]:
            known = np.r_[known, likewise.pick(with_labels(table, truth, known), 10, "target", seed=seed).rows]
        found += "rare" in truth[known]
        print(f"seed {seed}: {'found' if 'rare' in truth[known] else 'not found'} in {len(known)} picks", flush=True)
    print(f"Found in {found} of 10.")


if __name__ == "__main__":
    main()
