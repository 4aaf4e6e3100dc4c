"""The paper's tables beside the results of repeating its experiment.

The paper is "IDS for Industrial Applications: A Federated Learning Approach with Active Personalization".
"""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from trainer.flow.experiment import FIRST_LABELS, QUERIES, QUERY_BIASES, QUERY_SET, VALIDATION_WINDOWS, Result

_Figures = NDArray[np.float64]

# Each row is accuracy, precision and F1, each for workers 1 to 3.
FEDERATED: Final = np.array([0.8013, 0.7508, 0.7037, 0.8190, 0.7781, 0.7529, 0.8004, 0.7431, 0.7034])
# Tables 2 to 5, one for each of `QUERY_BIASES`, with a row for each of `QUERIES`.
PERSONALISED: Final = np.array(
    [
        [
            [0.7979, 0.7609, 0.7744, 0.8348, 0.8171, 0.7188, 0.7815, 0.7414, 0.7191],
            [0.8383, 0.7676, 0.7272, 0.8567, 0.7425, 0.7658, 0.8260, 0.7440, 0.6914],
            [0.8282, 0.7845, 0.7609, 0.8581, 0.8100, 0.7070, 0.8218, 0.7774, 0.7053],
            [0.8249, 0.7979, 0.7744, 0.8461, 0.8173, 0.7184, 0.8127, 0.7921, 0.7195],
        ],
        [
            [0.8215, 0.7441, 0.7205, 0.7940, 0.8192, 0.6066, 0.8011, 0.7062, 0.6315],
            [0.8181, 0.7946, 0.7643, 0.8286, 0.8419, 0.7067, 0.8112, 0.7777, 0.7103],
            [0.8552, 0.8350, 0.7609, 0.8590, 0.8471, 0.7300, 0.8514, 0.8295, 0.6946],
            [0.8080, 0.7777, 0.7744, 0.8322, 0.8051, 0.7361, 0.8051, 0.7694, 0.7163],
        ],
        [
            [0.8350, 0.8013, 0.7205, 0.8190, 0.8270, 0.6257, 0.8113, 0.7870, 0.6402],
            [0.7777, 0.8013, 0.7710, 0.8025, 0.8226, 0.7159, 0.7610, 0.7886, 0.7153],
            [0.8282, 0.7845, 0.7744, 0.8333, 0.8062, 0.7188, 0.8227, 0.7756, 0.7191],
            [0.8249, 0.7878, 0.7744, 0.8300, 0.8364, 0.7150, 0.8198, 0.7705, 0.7210],
        ],
        [
            [0.8148, 0.7912, 0.6969, 0.7800, 0.8133, 0.7705, 0.7849, 0.7837, 0.6866],
            [0.8316, 0.7946, 0.7340, 0.8469, 0.8177, 0.8248, 0.8224, 0.7872, 0.7241],
            [0.8080, 0.7744, 0.7138, 0.8214, 0.8057, 0.7925, 0.8048, 0.7648, 0.6946],
            [0.8316, 0.7474, 0.7340, 0.8474, 0.8184, 0.76944, 0.8245, 0.7161, 0.7313],
        ],
    ]
)


def report(results: Sequence[Result]) -> Iterator[str]:
    federated = _means(results, "federation", None, 0)
    yield from _table("Table 1. After federation", [("", FEDERATED, federated)])
    repeated = np.array([[_means(results, "paper", bias, queries) for queries in QUERIES] for bias in QUERY_BIASES])
    names = [f"Q={queries}" for queries in QUERIES]
    for number, bias in enumerate(QUERY_BIASES):
        title = f"Table {number + 2}. Query sets with {bias:.0%} of the worker's class"
        yield from _table(title, list(zip(names, PERSONALISED[number], repeated[number], strict=True)))
    gains = zip(names, PERSONALISED.mean(axis=0) - FEDERATED, repeated.mean(axis=0) - federated, strict=True)
    yield from _table("Table 6. Mean gain over federation", list(gains), "+7.3f")
    yield from _summary(results)
    yield from _labels_used(results)


def _means(results: Sequence[Result], method: str, bias: float | None, queries: int) -> _Figures:
    """Over the seeds, laid out as the paper's rows are."""
    chosen = [each for each in results if (each.method, each.bias, each.queries) == (method, bias, queries)]
    figures = [[(r.accuracy, r.precision, r.f1) for r in chosen if r.worker == worker] for worker in (1, 2, 3)]
    return np.asarray(np.mean(figures, axis=1).T.ravel())


def _table(title: str, rows: Sequence[tuple[str, _Figures, _Figures]], style: str = "7.3f") -> Iterator[str]:
    yield title
    yield f"{'':13}{'accuracy':21}{'precision':21}F1"
    yield " " * 11 + "".join(f"{f'W{worker}':>7}" for worker in (1, 2, 3) * 3)
    for name, published, repeated in rows:
        yield f"{name:6}paper" + "".join(format(value, style) for value in published)
        yield f"{'':6}here " + "".join(format(value, style) for value in repeated)
    yield ""


def _summary(results: Sequence[Result]) -> Iterator[str]:
    rows = [("After federation", "federation", 0, FEDERATED[:3].mean()), ("Paper's method, Q=0", "paper", 0, None)]
    rows += [(f"Paper's method, Q={q}", "paper", q, PERSONALISED[:, i, :3].mean()) for i, q in enumerate(QUERIES)]
    rows += [(f"Our method, Q={queries}", "ours", queries, None) for queries in (0, QUERIES[0])]
    seeds = sorted({each.seed for each in results})
    yield f"{'Mean accuracy':22}  paper   here  over {len(seeds)} seeds   balanced"
    for name, method, queries, published in rows:
        chosen = [each for each in results if (each.method, each.queries) == (method, queries)]
        by_seed = [np.mean([each.accuracy for each in chosen if each.seed == seed]) for seed in seeds]
        here = f"{np.mean(by_seed):.3f}  {min(by_seed):.3f} to {max(by_seed):.3f}"
        balanced = np.mean([each.balanced_accuracy for each in chosen])
        yield f"{name:22}{f'{published:.3f}' if published else '':>7}  {here}{balanced:>9.3f}"
    yield ""


def _labels_used(results: Sequence[Result]) -> Iterator[str]:
    firsts = [each for each in results if each.method == "federation"]
    for worker in (1, 2, 3):
        own = [each for each in firsts if each.worker == worker]
        classes = ", ".join(dict.fromkeys(each.biased_class for each in own))
        yield f"W{worker} federates on {own[0].training_labels:,} labelled windows, and is biased to {classes}."
    yield f"Both methods then use {FIRST_LABELS} more labels, and Q answers from a pool of {QUERY_SET - FIRST_LABELS}."
    yield "Our method also rehearses the worker's own federation windows."
    yield f"Each worker is scored on {VALIDATION_WINDOWS} windows of the test file, which nothing trains on."
