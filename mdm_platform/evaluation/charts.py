"""Vega-Lite charts of a model and its scores. They are Splink's own, except for the cluster sizes."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from splink import Linker
from splink.internals.charts import MatchWeightsHistogramChart, WaterfallChart

from mdm_platform.engines import Engine
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.linkage.scoring import splink_settings
from mdm_platform.stewardship.explain.evidence import Term, terms_of

Chart = dict[str, Any]

_BLUE = "#3350b8"

#: The waterfall shows the pairs that lie nearest to these distances from the merge threshold, in bits.
_EXAMPLES = (0, 2, 5, 10, 20, -2, -5, -10)
_WIDEST_WEIGHT = 50


def weights_chart(engine: Engine, basis: Basis) -> Chart:
    engine.register("no_records", pa.schema([("_rid", pa.int64())]).empty_table())
    settings = splink_settings(basis.recipe, basis.model, engine)
    linker = Linker(engine.splink_api().register("no_records"), settings, log_level=None, validate_settings=False)
    chart: Chart = linker.visualisations.match_weights_chart().chart_dict
    labels = {comparison.name: comparison.label for comparison in basis.recipe.comparisons}
    for level in chart["data"]["values"]:
        level["comparison_name"] = labels.get(level["comparison_name"], level["comparison_name"])
        level["sql_condition"] = ""
    chart["vconcat"][0]["width"] = chart["vconcat"][1]["width"] = 480
    return _untitled(chart)


def waterfall_chart(engine: Engine, basis: Basis) -> Chart:
    """Example pairs, shown by their levels alone: the report names no record and no value."""
    threshold, _ = basis.model.thresholds(basis.entity.matching)
    pairs = {(pair["left_rid"], pair["right_rid"]): pair for pair in _examples(engine, threshold)}
    bars = [bar for number, pair in enumerate(pairs.values()) for bar in _bars(number, terms_of(basis, pair))]
    chart: Chart = WaterfallChart(bars).chart_dict
    labels = [f"weight {pair['weight']:+.1f}, probability {pair['probability']:.3f}" for pair in pairs.values()]
    chart["params"][0]["bind"] = {"input": "select", "name": "Pair ", "options": [*range(len(pairs))], "labels": labels}
    chart["layer"][0]["layer"][1]["encoding"]["tooltip"] = [
        {"field": "column_name", "title": "Evidence"},
        {"field": "label_for_charts", "title": "Level"},
        {"field": "log2_bayes_factor", "title": "Weight", "format": ".2f"},
    ]
    return _untitled(chart) | {"height": 320, "width": {"step": 100}}


def histogram_chart(engine: Engine) -> Chart:
    bins = engine.rows(f"""
        select low as splink_score_bin_low, low + 1 as splink_score_bin_high, count(*) as count_rows
        from (select floor(least(greatest(weight, -{_WIDEST_WEIGHT}), {_WIDEST_WEIGHT})) as low from scored)
        group by low order by low""")
    chart: Chart = MatchWeightsHistogramChart(bins).chart_dict
    del chart["params"]
    chart["encoding"]["y"] |= {"axis": {"title": "Pairs"}, "scale": {"type": "sqrt"}, "stack": None}
    return _untitled(chart) | {"mark": {"type": "bar", "color": _BLUE}, "width": "container", "height": 220}


def sizes_chart(engine: Engine) -> Chart:
    """Sizes above ten are grouped, as 11 to 20, 21 to 40 and so on."""
    groups = engine.rows("""
        select case when size <= 10 then size else cast(10 * pow(2, ceil(log2(size / 10))) as bigint) end as most,
            count(*) as entities
        from (select count(*) as size from crosswalk group by entity_id) group by most order by most""")
    for group in groups:
        group["size"] = str(group["most"]) if group["most"] <= 10 else f"{group['most'] // 2 + 1}-{group['most']}"
    return {
        "data": {"values": groups},
        "width": "container",
        "height": 220,
        "encoding": {
            "x": {"field": "size", "sort": None, "title": "Records in the entity", "axis": {"labelAngle": 0}},
            "y": {
                "field": "entities",
                "type": "quantitative",
                "title": "Entities",
                "scale": {"type": "sqrt"},
                "stack": None,
            },
        },
        "layer": [
            {"mark": {"type": "bar", "color": _BLUE}},
            {"mark": {"type": "text", "dy": -7}, "encoding": {"text": {"field": "entities", "format": ","}}},
        ],
    }


def _examples(engine: Engine, merge_weight: float) -> list[dict[str, Any]]:
    nearest = " union all ".join(
        f"""(select {place} as place, * from scored
            order by abs(weight - ({merge_weight + distance})), left_rid, right_rid limit 1)"""
        for place, distance in enumerate(_EXAMPLES)
    )
    return engine.rows(f"""
        select p.*, l.source as left_source, r.source as right_source from ({nearest}) as p
        join crosswalk as l on l._rid = p.left_rid join crosswalk as r on r._rid = p.right_rid order by place""")


def _bars(number: int, terms: Sequence[Term]) -> list[dict[str, Any]]:
    total = Term("Final score", "", sum(term.bits for term in terms))
    return [
        {
            "record_number": number,
            "bar_sort_order": order,
            "column_name": term.label,
            "label_for_charts": term.outcome,
            "log2_bayes_factor": round(term.bits, 2),
            "bayes_factor": None if term is total else 2 ** round(term.bits, 2),
            "value_l": term.outcome,
            "value_r": "",
        }
        for order, term in enumerate([*terms, total])
    ]


def _untitled(chart: Chart) -> Chart:
    return {key: value for key, value in chart.items() if key not in ("title", "$schema")}
