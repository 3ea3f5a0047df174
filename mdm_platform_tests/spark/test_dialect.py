"""Each expression must give on Spark what it gives on DuckDB, for every row of awkward values."""

from datetime import datetime

import pyarrow as pa
import pytest
import sqlglot

from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import text
from mdm_platform.errors import QueryError
from mdm_platform.stages.linkage import similarity

_COLUMNS = ("s", "t", "n", "xs", "ys", "d")
_ROWS = [
    ("coatonsavi", "chatonsavi", 2, [3, 1, 2], [2, 9], "2020-02-29"),
    ("", "a", 0, [], [], "2020"),
    (None, None, None, None, None, None),
    ("a.b a|b", ".", -1, [1, None, 1], [None, 7], "2020-02"),
    ("İSTANBUL ΟΔΟΣ Straße", "Strasse", 7, [5], None, "2021-02-29"),
    ("\u00a0 müller\u3000", "muller", -9, [None], [5], "2020/3/4"),
    ("12\n", "12d", 1, [2**40, 4], [4], "2020-01-02T03:04:05+02:00"),
    ("a\rb[&]é1", "1.5", 3, [4], [4, None], "2020-01-02 03:04:05.678Z"),
    ("b a 😀", "1_000", -2, [2, 2], [2], "x"),
]
VALUES = pa.Table.from_pylist(
    [
        {"id": number, "at": datetime(1500 + 100 * number, 1, 2), **dict(zip(_COLUMNS, row, strict=True))}
        for number, row in enumerate(_ROWS)
    ]
)

EXPRESSIONS = {
    "indexes": ["xs[1]", "xs[-1]", "xs[0]", "xs[n]", "xs[n + 1]", "string_split(s, ' ')[2]", "len(xs)", "length(s)"],
    "slices": ["xs[2:]", "xs[:2]", "xs[1:16]", "xs[-2:]", "xs[:-2]", "xs[0:1]", "xs[3:1]", "list_slice(xs, 2, 3)"],
    "nulls in lists": [
        "list_sort(xs)",
        "list_sort(list_distinct(xs))",
        "list_contains(xs, 2)",
        "list_has_any(xs, ys)",
        "list_has_all(xs, ys)",
        "list_sort(list_intersect(xs, coalesce(ys, [0])))",
        "coalesce(list_concat(xs, ys), [])",
        "flatten([xs, ys])",
        "cast(list_sum(xs) as bigint)",
        "list_filter(xs, lambda x: x > 1)",
        "list_transform(range(1, coalesce(n, 0)), lambda i: i * 2)",
    ],
    "nulls in text": ["s || t", "concat(s, t)", "concat_ws('|', s, t)", "least(s, t)", "s is distinct from t"],
    "parts of text": [
        *(f"{end}(s, {count})" for end in ("left", "right") for count in ("2", "-2", "n")),
        "substr(s, n, 3)",
        "substr(s, 2)",
        "substr(s, -2)",
        "split_part(s, ' ', 2)",
        "string_split(s, '')",
        "string_split(s, '.')",
        "trim(s)",
        "ltrim(s, 'a1')",
        "rtrim(s)",
    ],
    "case and order": ["lower(s)", "upper(s)", "s < t", "s = upper(s)", "md5(s)", "sha256(s)"],
    "similarity": ["levenshtein(s, t)", similarity.one_slip("s", "t"), similarity.grams_of("coalesce(s, '')", 3)],
    "patterns": [
        "regexp_matches(s, '^[0-9]+$')",
        "regexp_matches(s, 'a.b')",
        "regexp_matches(s, 'MÜLLER', 'i')",
        "regexp_full_match(s, '[[:alpha:]]+|12')",
        "s ~ 'a'",
        "regexp_extract(s, '[[&&]+')",
        "regexp_extract(s, '(?P<first_one>a)(x)?', 2)",
        r"regexp_extract_all(s, '\b\w')",
        "regexp_replace(s, 'a', '$')",
        r"regexp_replace(s, '(a)(.)', '\21\\\1', 'g')",
        "regexp_split_to_array(s, '[ .]')",
    ],
    "division": ["n / 3", "1.0 / 3 * n", "1 / n", "n // 2", "n % 2", "round(n / 2)", "0.35 * n <= 2.45"],
    "casts": [
        "try_cast(t as double)",
        "try_cast(replace(t, '_', '') as integer)",
        "try_cast(d as date)",
        "case when length(d) > 10 then cast(try_cast(d as timestamptz) as timestamp) end",
        "cast(try_cast(n as decimal(38, 10)) as varchar)",
        'epoch_us("at")',
    ],
    "try": ["try(cast(s as date))", "try(n * 9223372036854775807)", "try(7 // n)", "try(7 % n)"],
    "users' text": [text(value) for value in ("${env:HOME}", "it's", "a\\nb\\", "{x} :y ?", "len(", "--\n/*")],
}

QUERIES = {
    "list": "select list_sort(list(n)) as a, list(n) filter (where false) as b from v",
    "distinct list": "select list_sort(list(distinct n > 0)) as a from v",
    "mean": "select avg(case when n > 2 then 1.0 else 0.0 end) as a, count(*) filter (where n > 0) as b from v",
    "unnest": "select id, unnest(xs) as x from v order by id, x",
    "null order": "select id, row_number() over (order by s desc, id) * 2000000000 as place from v order by n, id",
    "hash": "select count(distinct hash(a, b)) as n, min(hash(a)) >= 0 as low, max(hash(a)) > 4294967296 as wide "
    "from (select s as a, t as b from v union select s, null from v union select null, s from v)",
    "bare condition": "select count(*) as n from (select n > 0 as flag from v) where (flag)",
    "structs": "select min({'n': n, 'id': id}).id as best from v where n is not null",
    "nested names": "select * from (with a as (select 1 as x) select x from a) "
    "cross join (with a as (select 2 as y) select y from a)",
}


@pytest.fixture
def duck(spark):
    with DuckDBEngine() as engine:
        for each in (engine, spark):
            each.register("v", VALUES)
        yield engine


def by_expression(table, expressions):
    return dict(zip(expressions, (column.to_pylist() for column in table.columns), strict=True))


@pytest.mark.parametrize("subject", EXPRESSIONS)
def test_expressions_agree(spark, duck, subject):
    expressions = EXPRESSIONS[subject]
    query = f"select {', '.join(f'{sql} as c{n}' for n, sql in enumerate(expressions))} from v order by id"
    expected = by_expression(duck.arrow(query), expressions)

    assert by_expression(spark.arrow(query), expressions) == expected

    # Splink parses native SQL and writes it again, in a dialect that its backend registers.
    spark.splink_api()
    native = (
        f"select {', '.join(f'{spark.native(sql)} as c{n}' for n, sql in enumerate(expressions))} from v order by id"
    )
    (through_splink,) = sqlglot.transpile(native, read="spark", write="customspark")
    assert by_expression(spark.session.sql(through_splink).toArrow(), expressions) == expected


@pytest.mark.parametrize("subject", QUERIES)
def test_queries_agree(spark, duck, subject):
    assert spark.rows(QUERIES[subject]) == duck.rows(QUERIES[subject])


@pytest.mark.parametrize("sql", ["list(n order by id)", "regexp_matches(s, t)", "strip_accents(s)", "len(s)"])
def test_what_has_no_translation_is_refused(spark, duck, sql):
    with pytest.raises(QueryError, match="Spark cannot run"):
        spark.rows(f"select {sql} from v")
