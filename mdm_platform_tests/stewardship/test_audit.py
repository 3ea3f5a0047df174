import csv
import io
import itertools
import json
import random
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.stewardship.audit import intervals
from mdm_platform.stewardship.audit.design import Design
from mdm_platform.stewardship.audit.intervals import Interval, Tally, estimate
from mdm_platform.stewardship.audit.population import list_pairs, pairs_at
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.databases import configure
from mdm_platform_tests.support.runs import run_project
from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import Stewarded, create

MERGED, APART = 5000, 300_000


@pytest.mark.parametrize("seed", range(3))
def test_the_lists_hold_each_merged_pair_and_each_pair_between_compared_entities_once(seed):
    chance = random.Random(seed)
    entity = {rid: chance.randrange(9) for rid in range(1, 25)}
    everything = list(itertools.combinations(entity, 2))
    scored = chance.sample(everything, 20)
    compared = {frozenset((entity[a], entity[b])) for a, b in scored}
    with DuckDBEngine() as engine:
        rows = [{"_rid": n, "source": "s", "source_id": f"{n:02}", "entity_id": str(e)} for n, e in entity.items()]
        engine.register("crosswalk", pa.Table.from_pylist(rows))
        rows = [{"left_rid": a, "right_rid": b, "weight": chance.uniform(-9, 9)} for a, b in scored]
        engine.register("scored", pa.Table.from_pylist(rows))
        population = list_pairs(engine)
        design = Design.of(population.merged, population.apart, population.entities)
        places = [(design.strata[stratum].is_merged, place) for stratum, place in design.draws("seed")]
        pairs = [(int(left.id), int(right.id)) for left, right in pairs_at(engine, places)]
    together = {(a, b): entity[a] == entity[b] for a, b in everything}
    seen = [(pair, is_one) for pair, is_one in together.items() if is_one or {*map(entity.get, pair)} in compared]
    assert sorted(zip(pairs, (is_merged for is_merged, _ in places), strict=True)) == seen


def test_every_pair_of_a_stratum_is_as_likely_to_be_drawn():
    design = Design.of(0, 10, 1)
    drawn = Counter(place for seed in range(2000) for _, place in itertools.islice(design.draws(str(seed)), 3))
    assert all(520 < drawn[place] < 680 for place in range(10))


def fading(share, reach, places):
    """Mistakes are common among the most doubtful pairs, and thin out over `reach` places."""
    return share / (1 + (places / reach) ** 2)


def even(share, places):
    return np.full(len(places), share)


WORLDS = {
    "a good matcher": (partial(fading, 0.3, 60), partial(fading, 0.5, 150)),
    "a flawless matcher": (partial(even, 0), partial(even, 0)),
    "a threshold far too high": (partial(even, 0.002), partial(fading, 0.98, 6000)),
    "a threshold far too low": (partial(fading, 0.9, 1500), partial(fading, 0.05, 300)),
    "false merges that the scores do not show": (partial(even, 0.03), partial(fading, 0.4, 400)),
    "misses spread thinly": (partial(fading, 0.2, 200), partial(fading, 0.06, 3000)),
}


def test_intervals_from_200_answers_hold_the_truth_and_are_narrow_enough_to_use(monkeypatch):
    monkeypatch.setattr(intervals, "_PATHS", 400)
    monkeypatch.setattr(intervals, "_LOG_ODDS", np.arange(-20, 8, 0.2))
    chance, design = np.random.default_rng(1), Design.of(MERGED, APART, 10_000)
    held, widths = {}, {}
    for world, shapes in WORLDS.items():
        false, missed = (
            chance.random(n) < shape(np.arange(n)) for shape, n in zip(shapes, (MERGED, APART), strict=True)
        )
        found = MERGED - false.sum()
        truth, audits = (found / MERGED, found / (found + missed.sum())), []
        for seed in range(40):
            sample, lists = list(itertools.islice(design.draws(f"{world} {seed}"), 200)), {True: [], False: []}
            for number, stratum in enumerate(design.strata):
                wrong = (false if stratum.is_merged else missed)[[place for own, place in sample if own == number]]
                lists[stratum.is_merged].append(Tally(stratum.size, len(wrong), wrong.sum()))
            audits.append(estimate(lists[True], lists[False]))
        held[world] = np.mean([[a.low <= t <= a.high for a, t in zip(both, truth, strict=True)] for both in audits], 0)
        widths[world] = np.median([[one.high - one.low for one in both] for both in audits], 0)
    assert (np.mean(list(held.values()), 0) >= 0.93).all(), held
    assert np.min(list(held.values())) >= 0.85, held
    assert (widths["a good matcher"] < (0.07, 0.15)).all(), widths


def test_answers_on_every_pair_give_the_exact_figures():
    assert estimate([Tally(10, 10, 2)], [Tally(30, 30, 8)]) == (Interval(0.8, 0.8, 0.8), Interval(0.5, 0.5, 0.5))


def test_no_figure_is_given_for_a_list_without_answers():
    assert estimate([Tally(10, 5, 0)], [Tally(30, 0, 0)])[1] is None
    assert estimate([], [Tally(30, 30, 3)]) == (Interval(1, 1, 1), Interval(0, 0, 0))


@pytest.fixture(scope="module")
def resolved(tmp_path_factory):
    return Stewarded(create(tmp_path_factory.mktemp("audited"))).run()


@pytest.fixture
def project(resolved, tmp_path):
    return resolved.copy(tmp_path / "project")


def audit(project, *arguments):
    result = mdm("audit", *arguments, "--project", project.folder)
    assert result.code == 0, result.err
    return json.loads(result.out) if "--json" in arguments else list(csv.DictReader(io.StringIO(result.out)))


def answer(project, rows):
    """As if each person's copies in the shop were someone else's, so that a third of the merged pairs are right."""
    file = project.folder / "answers.csv"
    with file.open("w", newline="", encoding="utf-8") as opened:
        writer = csv.DictWriter(opened, list(rows[0]))
        writer.writeheader()
        for row in rows:
            sides = {(row[f"{side}_source"], row[f"{side}_id"].strip("ab")) for side in ("left", "right")}
            writer.writerow(row | {"decision": "match" if len(sides) == 1 else "no-match"})
    project.decide("--file", file)


def test_a_sample_is_answered_like_a_review_and_its_figures_outlast_the_run_that_applies_it(project, monkeypatch):
    # Each project draws lots of its own, and one interval in twenty would miss the truth.
    draws = Design.draws
    monkeypatch.setattr(Design, "draws", lambda design, _seed: draws(design, "seed"))
    assert mdm("audit", "--json", "--project", project.folder).code == 2
    first = audit(project, "--next", 60)
    review = mdm("review", "--project", project.folder).out
    assert list(first[0]) == review.splitlines()[0].split(",")
    assert {row["probability"] for row in first} == {""}
    assert audit(project, "--next", 60) == first
    assert audit(project, "--json")["precision"] == {"estimate": None, "low": None, "high": None}
    answer(project, first)
    second = audit(project, "--next", 60)
    assert len(second) == 60
    assert not [row for row in second if row in first]
    answer(project, second)

    figures = audit(project, "--json")
    assert figures["precision"]["low"] < 1 / 3 < figures["precision"]["high"] < 0.6
    assert figures["recall"]["high"] == 1
    assert figures["answered"] == figures["drawn"] >= 120
    assert "never compared" in figures["unseen"][0]
    project.run(accept=True)
    assert audit(project, "--json") == figures
    assert client_for(project.folder).get("/api/v1/audit").json()["precision"] == figures["precision"]
    audit(project, "--next", 5)
    assert (audit(project, "--json")["snapshot"], audit(project, "--json", "--snapshot", 1)) == (2, figures)


def test_earlier_decisions_do_not_pass_for_a_random_sample(project):
    for number in range(25):
        project.decide("match", f"crm:{number}-a", f"crm:{number}-b")
    drawn = client_for(project.folder).post("/api/v1/audit", json={"count": 5000}).json()
    assert (drawn["drawn"] - len(drawn["unanswered"]), drawn["precision"]) == (25, None)
    assert drawn["answered"] < 5


def test_with_exact_rules_alone_recall_is_not_called_certain(tmp_path):
    project, _ = configure(tmp_path / "exact", {"contact": contacts(crm={"path": "crm.csv"})})
    (project.root / "crm.csv").write_text(people(3) + "9,Ann Lee,p1@acme.com\n")
    run_project(project)
    client = client_for(project.root)
    (pair,) = client.post("/api/v1/audit", json={}).json()["unanswered"]
    client.post("/api/v1/decisions", json=pair | {"kind": "match"})

    figures = client.get("/api/v1/audit").json()

    assert (figures["precision"]["low"], figures["recall"]["low"]) == (1, 0)
    assert "cannot see a missed match" in figures["unseen"][0]
