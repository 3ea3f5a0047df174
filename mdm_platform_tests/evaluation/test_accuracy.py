import itertools
import random
from statistics import mean

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.evaluation.accuracy import measure
from mdm_platform.evaluation.truth import register_truth

_SCORED = pa.schema([("left_rid", pa.int64()), ("right_rid", pa.int64()), ("weight", pa.float64())])


def source(number):
    return "ab"[number % 2]


def measured(folder, truth, clusters, weights, across_sources=False):
    lines = truth if isinstance(truth, list) else [f"{source(n)},{n},{entity}" for n, entity in truth.items()]
    (folder / "truth.csv").write_text("\n".join(["source,id,entity", *lines]))
    crosswalk = [
        {"_rid": n, "source": source(n), "source_id": str(n), "entity_id": f"E{c}"} for n, c in clusters.items()
    ]
    scored = [{"left_rid": a, "right_rid": b, "weight": weight} for (a, b), weight in weights.items()]
    with DuckDBEngine() as engine:
        engine.register("crosswalk", pa.Table.from_pylist(crosswalk))
        engine.register("scored", pa.Table.from_pylist(scored, _SCORED))
        engine.register("links", _SCORED.empty_table())
        register_truth(engine, folder / "truth.csv")
        return measure(engine, across_sources=across_sources)


@pytest.mark.parametrize("across_sources", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_measure_equals_its_plain_definition(tmp_path, seed, across_sources):
    chance = random.Random(seed)
    truth = {n: chance.randrange(7) for n in range(1, 31)}
    # Records 1 and 2 are not live, and 31 to 35 have no label.
    clusters = {n: truth[n] if n in truth and chance.random() < 0.7 else chance.randrange(9) for n in range(3, 36)}
    weights = {pair: float(chance.randrange(6)) for pair in chance.sample([*itertools.combinations(clusters, 2)], 250)}
    found = measured(tmp_path, truth, clusters, weights, across_sources)

    clusters |= {1: "first", 2: "second"}
    pairs = {(a, b) for a, b in itertools.combinations(truth, 2) if not across_sources or source(a) != source(b)}
    true, joined = ({(a, b) for a, b in pairs if groups[a] == groups[b]} for groups in (truth, clusters))
    compared = sorted(pairs & weights.keys())
    false = set(compared) - true

    def b_cubed(own, other):
        return mean(mean(other[n] == other[m] for m in truth if own[n] == own[m]) for n in truth)

    def rank(record, pair):
        return 1 + sum((weights[p] > weights[pair]) + (weights[p] == weights[pair]) / 2 for p in false if record in p)

    expected = {
        "records_not_live": 2,
        "false_merges": len(joined - true),
        "missed_pairs": len(true - joined),
        "pairwise_precision": len(true & joined) / len(joined),
        "pairwise_recall": len(true & joined) / len(true),
        "pairwise_f1": 2 * len(true & joined) / (len(true) + len(joined)),
        "b_cubed_precision": b_cubed(clusters, truth),
        "b_cubed_recall": b_cubed(truth, clusters),
        "blocking_recall": len(true & weights.keys()) / len(true),
        "roc_auc": roc_auc_score([pair in true for pair in compared], [weights[pair] for pair in compared]),
        "false_positive_rate": len(joined - true) / len(pairs - true),
        "compared_false_positive_rate": len(false & joined) / len(false),
        "mean_duplicate_rank": mean(rank(record, pair) for pair in true & weights.keys() for record in pair),
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)


def test_a_chain_of_comparisons_reaches_pairs_that_were_never_compared(tmp_path):
    records = dict.fromkeys(range(1, 5), "x")
    found = measured(tmp_path, records, records, {(1, 2): 9, (2, 3): 9})
    assert (found.blocking_recall, found.chained_blocking_recall) == (2 / 6, 3 / 6)


def test_a_share_of_nothing_is_no_number(tmp_path):
    found = measured(tmp_path, {1: "x", 2: "y"}, {1: 1, 2: 2}, {})
    assert (found.pairwise_f1, found.roc_auc, found.mean_duplicate_rank, found.b_cubed_f1) == (None, None, None, 1)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["b,1,x", "b,1,y"], "Line 3 .* second entity"),
        (["b,1,x", ",2,x"], "Line 3 .* no source"),
        (["crm,1,x", "b,1,"], "labels no live record"),
        ([], "labels no live record"),
    ],
)
def test_a_faulty_truth_file_is_refused(tmp_path, lines, said):
    with pytest.raises(InputError, match=said):
        measured(tmp_path, lines, {1: 1}, {})
