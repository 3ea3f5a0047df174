"""Learns from the names themselves which words to overlook, and which to heed."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Wording
from mdm_platform.stages.linkage.recipes import recipe_for
from mdm_platform.stages.linkage.similarity import words_of

_LIMITS = settings("boilerplate")
_VARIANTS = settings("variants")
_MOST_WORDS = 1000
_LONGEST_ENDING = 12
_MOST_ENDINGS = 200


def learn_wording(engine: Engine, entity: EntityType, records: dict[str, int]) -> Wording:
    """Reads `standardized`."""
    recipe = recipe_for(entity)
    if not recipe.has("name"):
        return Wording()
    named = f"select distinct source, {recipe.features['name']} as name from standardized"
    engine.create("distinct_names", f"select *, {words_of('name')} as words from ({named}) where name is not null")
    wording = Wording(
        boilerplate=_boilerplate(engine) if len(records) > 1 else [],
        variants=_variant_words(engine) if entity.kind == "product" else [],
    )
    engine.drop("distinct_names")
    return wording


def _variant_words(engine: Engine) -> list[str]:
    """Words that are often all that two titles of one source differ in, such as colours, sizes and editions."""
    found = engine.rows(f"""
        with words as (
            select source, name, word, cast(abs(hash(word) % {2**40}) as bigint) as code
            from (select source, name, unnest(list_distinct(words)) as word from distinct_names where len(words) > 2)),
        titles as (select source, name, cast(sum(code) as bigint) as code from words group by source, name),
        rests as (
            select w.source, t.code - w.code as rest, w.word
            from words as w join titles as t on t.source = w.source and t.name = w.name
            where regexp_matches(w.word, '^[a-z]{{2,}}$')
            union select source, code, '' from titles),
        families as (select source, rest from rests group by source, rest having count(*) > 1)
        select r.word from rests as r left join families as f on f.source = r.source and f.rest = r.rest
        where r.word <> '' group by r.word
        having count(f.rest) >= {_VARIANTS["titles"]} and count(f.rest) >= {_VARIANTS["share"]} * count(*)
        order by count(f.rest) desc, r.word limit {_MOST_WORDS}""")
    return sorted(row["word"] for row in found)


def _boilerplate(engine: Engine) -> list[str]:
    """Endings that many names of one source have, and that other sources leave off: "Class A Common Stock".

    A word that is merely one source's trade, such as Dental, is not left off elsewhere, and so stays.
    """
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
    return sorted(row["ending"] for row in found)
