"""Runs one contest among the records in `_survivor_members`."""

from dataclasses import dataclass, field

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.stages.survivorship.contests import Contest
from mdm_platform.stages.survivorship.lineage import Supplier, lineage_of_rows
from mdm_platform.stages.survivorship.rules import Score, any_present, ballots, comparable, scores

MEMBERS = "_survivor_members"
_SCORED = "_survivor_scored"


@dataclass
class Outcome:
    """Tables whose first column is their key, `_entity`, and the queries that list their lineage."""

    columns: dict[str, str] = field(default_factory=dict)
    """For each golden column, the table that holds it."""
    picked: dict[str, Supplier] = field(default_factory=dict)
    """The columns that come from one record, which their table names."""
    lineage: list[str] = field(default_factory=list)
    """For the other columns."""

    def new_table(self, *columns: str) -> str:
        table = f"_survivor_{len(self.columns)}"
        self.columns.update(dict.fromkeys(columns, table))
        return table


def run_contest(engine: Engine, entity: EntityType, contest: Contest, outcome: Outcome) -> None:
    if "sum" in contest.rules:
        _add_up(engine, contest.cells[0], outcome)
        return
    order = scores(contest, entity)
    engine.create(_SCORED, _scored(contest, order))
    if "collect" in contest.rules:
        _collect(engine, contest, order, outcome)
    if "collect" not in contest.rules or contest.group:
        for index, cells in enumerate(contest.slots):
            _pick(engine, cells, f"value_{index}", order, outcome)
    engine.drop(_SCORED)


def _scored(contest: Contest, order: list[Score]) -> str:
    """One row of numbers for each record that has something to offer; text is fetched for the winners alone."""
    counted = [f"case when {ballot} is not null then hash({ballot}) end" for ballot in ballots(contest)]
    tallies = "".join(
        f"""
        left join (
            select _entity as _voters, {ballot} as _ballot, count(*) as _count
            from {MEMBERS} group by 1, 2 having count(*) > 1
        ) tally_{index} on tally_{index}._voters = _entity and tally_{index}._ballot = {ballot}
        """
        for index, ballot in enumerate(counted)
    )
    votes = " + ".join(f"coalesce(tally_{index}._count, 1)" for index in range(len(counted)))
    values = [
        f"case when {any_present(cells)} then hash({comparable(cells)}) end as value_{index}"
        for index, cells in enumerate(contest.slots)
    ]
    numbers = [f"{score.sql} as score_{index}" for index, score in enumerate(order)]
    return f"""
        with candidates as (
            select members.*, {votes} as _votes from {MEMBERS} members {tallies} where {any_present(contest.cells)}
        )
        select _entity, _rid, {", ".join(values + numbers)} from candidates
    """


def _pick(engine: Engine, cells: tuple[Cell, ...], value: str, order: list[Score], outcome: Outcome) -> None:
    """Takes the best record's cells. The rule reported is the one that beat the closest different value."""
    table = outcome.new_table(*(cell.column for cell in cells))
    supplier = Supplier(*(f"{table}_{part}" for part in Supplier._fields))
    steps = range(len(order))
    standing = ", ".join(f"'score_{step}': score_{step}" for step in steps)
    beaten_at = " ".join(f"when rivals.score_{step} <> winners.best.score_{step} then {step}" for step in steps)
    rules = " ".join(f"when {step} then {text(score.rule)}" for step, score in enumerate(order))
    engine.create(
        table,
        f"""
        with winners as (
            select _entity, min({{{standing}, 'rid': _rid, 'held': {value}}}) as best
            from {_SCORED} where {value} is not null group by _entity
        ),
        decided as (
            select winners.best.rid as _rid, count(*) as _offers,
                max(case when rivals.{value} <> winners.best.held then case {beaten_at} end end) as _step
            from winners join {_SCORED} rivals on rivals._entity = winners._entity
            where rivals.{value} is not null group by 1
        )
        select _entity, source as {supplier.source}, source_id as {supplier.source_id},
            case when _offers = 1 then 'only_value' else case _step {rules} else 'unanimous' end end as {supplier.rule},
            {", ".join(f"{cell.value} as {name(cell.column)}" for cell in cells)}
        from decided join {MEMBERS} members on members._rid = decided._rid
        """,
    )
    outcome.picked |= {cell.column: supplier for cell in cells}


def _collect(engine: Engine, contest: Contest, order: list[Score], outcome: Outcome) -> None:
    """Lists the distinct values, best first, each in the spelling of its best record."""
    column = contest.group or contest.cells[0].column
    table = outcome.new_table(column)
    parts = ", ".join(f"{text(cell.column)}: {cell.value}" for cell in contest.cells)
    item = f"{{{parts}}}" if contest.group else contest.cells[0].value
    ordering = ", ".join(f"score_{step}" for step in range(len(order)))
    engine.create(
        f"{table}_items",
        f"""
        with placed as (
            select _entity, _rid, value_0, row_number() over (partition by _entity order by {ordering}) as place
            from {_SCORED}
        ),
        firsts as (select min({{'place': place, 'rid': _rid}}) as _best from placed group by _entity, value_0)
        select _entity, entity_id, source, source_id, {{'place': firsts._best.place, 'item': {item}}} as placed_item
        from firsts join {MEMBERS} members on members._rid = firsts._best.rid
        """,
    )
    engine.create(
        table,
        f"""
        select _entity, list_transform(list_sort(list(placed_item)), lambda x: x.item) as {name(column)}
        from {table}_items group by _entity
        """,
    )
    outcome.lineage.append(lineage_of_rows(f"{table}_items", column, rule="collect", where="true"))


def _add_up(engine: Engine, cell: Cell, outcome: Outcome) -> None:
    # Decimals, because a sum of doubles depends on the order of its rows.
    amount = f"try_cast({cell.number} as decimal(38, 10))"
    unreadable = f"{cell.present} and not {cell.invalid} and {amount} is null"
    if example := engine.scalar(f"select min(source || ':' || source_id) from {MEMBERS} where {unreadable}"):
        raise InputError(
            f"The field '{cell.column}' cannot be summed: in the record {example} it is not a plain number of up to "
            "28 digits. Correct the value, add it to the field's `placeholders`, or give the field the type `number`, "
            "which reads thousands separators and decimal commas.",
            keys=[example],
        )
    table = outcome.new_table(cell.column)
    engine.create(
        table,
        f"""
        select _entity, regexp_replace(cast(sum({amount}) as varchar), '[.]?0{{0,10}}$', '', 'g') as {name(cell.column)}
        from {MEMBERS} group by _entity
        """,
    )
    outcome.lineage.append(lineage_of_rows(MEMBERS, cell.column, rule="sum", where=f"{amount} is not null"))
