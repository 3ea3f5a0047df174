"""Ranks the records in `_survivor_members` for one group of fields, and takes the best one's values."""

from dataclasses import dataclass, field

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.stages.survivorship.cells import Cell, standard_column
from mdm_platform.stages.survivorship.field_groups import FieldGroup, reference_group
from mdm_platform.stages.survivorship.lineage import Supplier, lineage_of_rows
from mdm_platform.stages.survivorship.members import members_sql, place_records
from mdm_platform.stages.survivorship.rules import VOTES, Score, any_present, ballots, comparable, scores

MEMBERS = "_survivor_members"
_SCORED = "_survivor_scored"


@dataclass
class Outcome:
    """Tables whose first column is their key, `_entity`, and the queries that list their lineage."""

    columns: dict[str, str] = field(default_factory=dict)
    """For each golden column and each column of standard values, the table that holds it."""
    picked: dict[str, Supplier] = field(default_factory=dict)
    """The columns that come from one record, which their table names."""
    lineage: list[str] = field(default_factory=list)
    """For the other columns."""

    def new_table(self, *columns: str) -> str:
        table = f"_survivor_{len(self.columns)}"
        self.columns.update(dict.fromkeys(columns, table))
        return table


def choose(engine: Engine, entity: EntityType, group: FieldGroup, outcome: Outcome) -> None:
    if "sum" in group.rules:
        _add_up(engine, group.cells[0], outcome)
        return
    order = scores(group, entity)
    engine.create(_SCORED, _scored(group, order))
    if "collect" in group.rules:
        _collect(engine, group, order, outcome)
    if "collect" not in group.rules or group.declared_as:
        for index, cells in enumerate(group.slots):
            _pick(engine, cells, f"value_{index}", order, outcome)
    engine.drop(_SCORED)


def choose_reference(engine: Engine, entity: EntityType, into: str, offers: str, column: str, entities: str) -> None:
    """Creates a table of `entity_id` and the value of `column` that the entity type's rules prefer.

    `offers` holds that column for records, by `_rid`. Only the IDs in the table `entities` are decided.
    """
    place_records(engine, f"crosswalk semi join {entities} using (entity_id)")
    engine.create(MEMBERS, members_sql(engine, entity, [column], offers))
    outcome = Outcome()
    choose(engine, entity, reference_group(entity, column), outcome)
    chosen = outcome.columns[column]
    engine.create(
        into, f"select entity_id, {name(column)} from {chosen} join crosswalk on crosswalk._rid = {chosen}._entity"
    )


def _scored(group: FieldGroup, order: list[Score]) -> str:
    """One row of numbers for each record that has something to offer; text is fetched for the winners alone."""
    counted = [f"ballot_{index}" for index in range(len(ballots(group)))]
    hashed = [f"case when {ballot} is not null then hash({ballot}) end" for ballot in ballots(group)]
    hashed += [f"case when {any_present(cells)} then hash({comparable(cells)}) end" for cells in group.slots]
    values = [f"value_{index}" for index in range(len(group.slots))]
    own = dict(zip([*counted, *values], hashed, strict=True))
    own |= {f"score_{index}": score.sql for index, score in enumerate(order) if score.sql != VOTES}
    tallies = "".join(
        f"""
        left join (
            select _entity as _voters, {ballot} as _ballot, count(*) as _count
            from offers group by 1, 2 having count(*) > 1
        ) tally_{ballot} on tally_{ballot}._voters = _entity and tally_{ballot}._ballot = {ballot}
        """
        for ballot in counted
    )
    votes = " + ".join(f"coalesce(tally_{ballot}._count, 1)" for ballot in counted)
    numbers = [f"-({votes}) as score_{n}" if score.sql == VOTES else f"score_{n}" for n, score in enumerate(order)]
    return f"""
        with offers as (
            select _entity, _rid, {", ".join(f"{sql} as {column}" for column, sql in own.items())}
            from {MEMBERS} members where {any_present(group.cells)}
        )
        select _entity, _rid, {", ".join(values + numbers)} from offers {tallies}
    """


def _pick(engine: Engine, cells: tuple[Cell, ...], value: str, order: list[Score], outcome: Outcome) -> None:
    """Takes the best record's cells. The rule reported is the one that beat the closest different value."""
    chosen = {column: sql for cell in cells for column, sql in cell.chosen.items()}
    table = outcome.new_table(*chosen)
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
            {", ".join(f"{sql} as {name(column)}" for column, sql in chosen.items())}
        from decided join {MEMBERS} members on members._rid = decided._rid
        """,
    )
    outcome.picked |= {cell.column: supplier for cell in cells}


def _collect(engine: Engine, group: FieldGroup, order: list[Score], outcome: Outcome) -> None:
    """Lists the distinct values, best first, each in the spelling of its best record."""
    column = group.declared_as or group.cells[0].column
    table = outcome.new_table(column, standard_column(column))
    item, standard = group.cells[0].value, group.cells[0].standard
    if group.declared_as:
        item = "{" + ", ".join(f"{text(cell.column)}: {cell.value}" for cell in group.cells) + "}"
        standard = "{" + ", ".join(f"{text(cell.column)}: {cell.standard}" for cell in group.cells) + "}"
    ordering = ", ".join(f"score_{step}" for step in range(len(order)))
    engine.create(
        f"{table}_items",
        f"""
        with placed as (
            select _entity, _rid, value_0, row_number() over (partition by _entity order by {ordering}) as place
            from {_SCORED}
        ),
        firsts as (select min({{'place': place, 'rid': _rid}}) as _best from placed group by _entity, value_0)
        select _entity, entity_id, source, source_id,
            {{'place': firsts._best.place, 'item': {item}, 'standard': {standard}}} as placed_item
        from firsts join {MEMBERS} members on members._rid = firsts._best.rid
        """,
    )
    engine.create(
        table,
        f"""
        with listed as (select _entity, list_sort(list(placed_item)) as items from {table}_items group by _entity)
        select _entity, list_transform(items, lambda x: x.item) as {name(column)},
            list_filter(list_transform(items, lambda x: x.standard), lambda x: x is not null)
                as {name(standard_column(column))}
        from listed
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
    table = outcome.new_table(cell.column, standard_column(cell.column))
    total = f"regexp_replace(cast(sum({amount}) as varchar), '[.]?0{{0,10}}$', '', 'g')"
    engine.create(
        table,
        f"""
        select _entity, {total} as {name(cell.column)}, {cell.typed(total)} as {name(standard_column(cell.column))}
        from {MEMBERS} group by _entity
        """,
    )
    outcome.lineage.append(lineage_of_rows(MEMBERS, cell.column, rule="sum", where=f"{amount} is not null"))
