"""Finds the words that one source adds to the ends of names, as a stock exchange adds "Class A Common Stock"."""

from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.similarity import words_of

_LIMITS = settings("boilerplate")
_LONGEST_ENDING = 12
_MOST_ENDINGS = 200


def find_boilerplate(engine: Engine, recipe: Recipe, records: dict[str, int]) -> list[str]:
    """Endings that many names of one source have, and that other sources leave off the same names.

    A word that is merely one source's trade, such as Dental, is not left off elsewhere, and so stays.
    """
    if not recipe.has("name") or len(records) < 2:
        return []
    named = f"select distinct source, {recipe.features['name']} as name from standardized"
    engine.create("distinct_names", f"select *, {words_of('name')} as words from ({named}) where name is not null")
    found = engine.rows(f"""
        with cuts as (
            select source, words, unnest(range(greatest(len(words) - {_LONGEST_ENDING}, 1), len(words))) as cut
            from distinct_names),
        endings as (
            select source, array_to_string(words[1:cut], ' ') as start, array_to_string(words[cut + 1:], ' ') as ending
            from cuts),
        counted as (
            select e.source, e.ending, count(*) as names,
                count(*) filter (where e.start in (select name from distinct_names) and own.name is null) as dropped
            from endings as e left join distinct_names as own on own.name = e.start and own.source = e.source
            group by e.source, e.ending having count(*) >= {_LIMITS["names"]}),
        left_off as (
            select * from counted
            where dropped >= {_LIMITS["dropped"]} * names and regexp_matches(ending, '^[a-z ]*[a-z]{{3}}[a-z ]*$')),
        sizes as (select source, count(*) as size from distinct_names group by source)
        select ending from left_off
        where source in (
            select l.source from left_off as l join sizes as s on s.source = l.source
            where l.names >= {_LIMITS["habit"]} * s.size)
        group by ending order by max(names) desc, ending limit {_MOST_ENDINGS}""")
    engine.drop("distinct_names")
    return sorted(row["ending"] for row in found)
