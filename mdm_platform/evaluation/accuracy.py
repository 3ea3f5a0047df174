"""Accuracy against known answers. Only labelled records count, and pairs are counted from group sizes, not listed."""

from dataclasses import dataclass
from pathlib import Path

from mdm_platform.engines import Engine
from mdm_platform.evaluation.truth import register_truth
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.components import connected_components
from mdm_platform.store import Snapshot, Store


@dataclass(frozen=True)
class Accuracy:
    """A share is None where there is nothing to take it of."""

    labelled_records: int
    records_not_live: int
    true_pairs: int
    false_merges: int
    missed_pairs: int
    pairwise_precision: float | None
    pairwise_recall: float | None
    pairwise_f1: float | None
    b_cubed_precision: float
    b_cubed_recall: float
    b_cubed_f1: float
    blocking_recall: float | None
    chained_blocking_recall: float | None
    roc_auc: float | None
    false_positive_rate: float | None
    compared_false_positive_rate: float | None
    mean_duplicate_rank: float | None


def evaluate(store: Store, snapshot: Snapshot, entity_name: str, truth: Path, *, across_sources: bool) -> Accuracy:
    basis = Basis.of(store, snapshot, entity_name)
    with store.reader(basis.settings.limits) as engine:
        basis.read(engine, "crosswalk", "scored", "links")
        register_truth(engine, truth)
        return measure(engine, across_sources=across_sources)


def measure(engine: Engine, *, across_sources: bool) -> Accuracy:
    """From `labelled`, `scored` and `links`. `across_sources` ignores pairs within a source, except in B-cubed."""
    _judge_pairs(engine, across_sources)

    def pairs_sharing(*columns: str) -> int:
        within_sources = _pairs_sharing(engine, *columns, "source") if across_sources else 0
        return _pairs_sharing(engine, *columns) - within_sources

    real, claimed, right = pairs_sharing("entity"), pairs_sharing("cluster"), pairs_sharing("entity", "cluster")
    precision, recall = _b_cubed(engine)
    return Accuracy(
        labelled_records=engine.count("labelled"),
        records_not_live=engine.scalar("select count(*) from labelled where _rid is null"),
        true_pairs=real,
        false_merges=claimed - right,
        missed_pairs=real - right,
        pairwise_precision=_share(right, claimed),
        pairwise_recall=_share(right, real),
        pairwise_f1=_share(2 * right, claimed + real),
        b_cubed_precision=precision,
        b_cubed_recall=recall,
        b_cubed_f1=2 * precision * recall / (precision + recall),
        blocking_recall=_share(engine.scalar("select count(*) from judged where same"), real),
        chained_blocking_recall=_share(pairs_sharing("entity", "chain"), real),
        roc_auc=_roc_auc(engine),
        false_positive_rate=_share(claimed - right, pairs_sharing("true") - real),
        compared_false_positive_rate=engine.scalar("select avg(cast(joined as integer)) from judged where not same"),
        mean_duplicate_rank=_mean_rank(engine),
    )


def _judge_pairs(engine: Engine, across_sources: bool) -> None:
    """Create `judged`, the pairs that were scored or linked, and `chained`, the records that its true pairs connect."""
    engine.create("considered", """
        with considered as (
            select left_rid, right_rid, max(weight) as weight from (
                select left_rid, right_rid, weight from scored union all select left_rid, right_rid, null from links)
            group by left_rid, right_rid)
        select p.*, l.entity = r.entity as same, l.cluster = r.cluster as joined, l.source <> r.source as across
        from considered as p
        join labelled as l on l._rid = p.left_rid join labelled as r on r._rid = p.right_rid""")  # fmt: skip
    engine.view("judged", f"select * from considered where {'across' if across_sources else 'true'}")
    engine.view("true_edges", "select left_rid as a, right_rid as b from considered where same")
    connected_components(engine, "true_edges", "chains")
    engine.create("chained", """
        select l.*, coalesce(cast(coalesce(c.component, l._rid) as varchar), ':' || l.cluster) as chain
        from labelled as l left join chains as c on c.node = l._rid""")  # fmt: skip


def _pairs_sharing(engine: Engine, *columns: str) -> int:
    sizes = f"select count(*) as size from chained group by {', '.join(columns)}"
    return int(engine.scalar(f"select sum(size * (size - 1) // 2) from ({sizes})"))


def _b_cubed(engine: Engine) -> tuple[float, float]:
    precision, recall = engine.rows("""
        with cells as (select entity, cluster, count(*) as size from labelled group by entity, cluster),
        shares as (
            select size, size / sum(size) over (partition by cluster) as of_cluster,
                size / sum(size) over (partition by entity) as of_entity
            from cells)
        select sum(size * of_cluster) / sum(size) as precise, sum(size * of_entity) / sum(size) as recalled
        from shares""")[0].values()
    return precision, recall


def _roc_auc(engine: Engine) -> float | None:
    """The chance that a scored true pair outweighs a scored false one. A tie counts half."""
    auc: float | None = engine.scalar("""
        with tallies as (
            select weight, count(*) filter (where same) as matches, count(*) filter (where not same) as others
            from judged where weight is not null group by weight),
        ranked as (select *, sum(others) over (order by weight) - others / 2 as beaten from tallies)
        select sum(matches * beaten) / nullif(sum(matches) * sum(others), 0) from ranked""")
    return auc


def _mean_rank(engine: Engine) -> float | None:
    """A duplicate's place among a record's scored candidates, leaving out the other duplicates. 1 is best."""
    rank: float | None = engine.scalar("""
        with ends as (
            select left_rid as _rid, weight, same from judged union all select right_rid, weight, same from judged),
        tallies as (
            select _rid, weight, count(*) filter (where same) as matches, count(*) filter (where not same) as others
            from ends where weight is not null group by _rid, weight),
        ranked as (
            select matches, 1 + sum(others) over (partition by _rid order by weight desc) - others / 2 as place
            from tallies)
        select sum(matches * place) / nullif(sum(matches), 0) from ranked""")
    return rank


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
