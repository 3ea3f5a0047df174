"""Keeps the last good row of a record whose row in a full extract is malformed, and so not really absent."""

from mdm_platform.stages.staging.timeline import Timeline

#: A value that more of the absent records share does not tell one from another.
_MOST_HOLDERS = 50


def keep_last_good_rows(timeline: Timeline) -> list[str]:
    """The table of such rows, if there can be any.

    A record is kept if every full extract since it was last present has a rejected row that stands for it.
    """
    engine, loads, start, columns = timeline.engine, timeline.loads, timeline.start, timeline.columns
    if not start or not loads[start].details.has_clues:
        return []
    extracts = [step for step in range(start + 1) if loads[step].complete]
    first = max((step for step in extracts if not loads[step].details.has_clues), default=0)
    doubtful = [step for step in extracts if step > first]
    history, absent, clues = timeline.table("history"), timeline.table("absent"), timeline.table("clues")
    tables = [timeline.rows([first]), timeline.news(range(first + 1, start + 1))]
    engine.view(history, " union all ".join(f"select {columns} from {table}" for table in tables))
    engine.view(clues, f"select _step, reject, is_key, digest from {timeline.stored('clues', doubtful)}")
    engine.create(
        absent,
        f"""
        with ranked as (
            select {columns}, row_number() over (partition by _key order by {timeline.precedence}) as place
            from {history} anti join {timeline.rows([start])} using (_key)
        )
        select {columns} from ranked where place = 1
        """,
    )
    claims, carried = _claims(timeline, history, absent, clues), timeline.table("carried")
    engine.create(
        carried,
        f"""
        with present as (
            select _key, max(_step) as last_step
            from {timeline.rows(range(first, start))} semi join {claims} using (_key) group by _key
        ),
        gaps as (
            select present._key, extracts._step
            from present join {timeline.steps(doubtful)} as extracts on extracts._step > last_step
        ),
        deleted as (select _key from gaps anti join {claims} using (_key, _step))
        select {columns} from {absent} semi join {claims} using (_key) anti join deleted using (_key)
        """,
    )
    return [carried]


def _claims(timeline: Timeline, history: str, absent: str, clues: str) -> str:
    """One row for each absent key and each extract with a rejected row that stands for it.

    A row stands for the record whose key it shows. If it shows no known key, it stands for the absent record
    that has the most of its values in it, provided that is at least half of them.
    """
    claims = timeline.table("claims")
    timeline.engine.create(
        claims,
        f"""
        with by_key as (
            select distinct clues._step, clues.reject, history._key
            from {clues} as clues join {history} as history on clues.digest = md5(history._key)
            where clues.is_key
        ),
        nameless as (select _step, reject, digest from {clues} anti join by_key using (_step, reject) where not is_key),
        cells as (select _key, _step, unnest([{", ".join(timeline.cells.values())}]) as cell from {absent}),
        held as (select distinct _key, _step as held_step, md5(cell) as digest from cells where cell is not null),
        rare as (select digest from held group by digest having count(*) <= {_MOST_HOLDERS}),
        telling as (
            select _key, held_step, digest, count(*) over (partition by _key) as cells
            from held semi join rare using (digest)
        ),
        likenesses as (
            select _step, reject, _key, row_number() over (
                partition by _step, reject order by count(*) desc, held_step desc, _key
            ) as place
            from nameless join telling using (digest)
            group by _step, reject, _key, held_step, cells having 2 * count(*) >= cells
        )
        select _step, _key from by_key union select _step, _key from likenesses where place = 1
        """,
    )
    return claims
