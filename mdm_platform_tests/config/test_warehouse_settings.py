import json

import pytest

from mdm_platform.config.loading import parse_settings
from mdm_platform.errors import InputError
from mdm_platform_tests.support.contacts import contacts


def settings(source=None, matching=None, expect=None, **project):
    entity = contacts(crm={"bigquery": "shop.customers"} | (source or {})) | {"in_warehouse": True}
    entity["matching"] |= matching or {}
    entity["quality"] = {"expectations": [{"column": "email", "table": "records"} | expect] if expect else []}
    return json.dumps({"entities": {"contact": entity}, "publish": {"bigquery": "master"}} | project)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (settings(publish={}), "needs a dataset"),
        (settings(publish={"bigquery": "master`; drop"}), "dataset or project.dataset"),
        (settings(google={"credentials": "secret"}), "not a setting here"),
        (settings(matching={"method": "probabilistic"}), "method: exact"),
        (settings(matching={"always_link": ["name"]}), "compare only email, phone, identifier"),
        (settings(matching={"always_link": [{"fields": "email", "within_days": 3}]}), "needs `updated`"),
        (settings(matching={"never_differ": ["email"]}), "not available with"),
        (settings({"merged_into": "winner"}), "not available with"),
        (settings(expect={"expect": "column_values_to_be_json_parseable"}), "cannot run as SQL"),
        (settings(expect={"expect": "column_values_to_be_unique", "table": "golden"}), "has no golden"),
        (settings({"unique": True}), "not available with"),
        (settings({"bigquery": None, "path": "crm.csv"}), "every source needs `bigquery`"),
        (settings({"bigquery": {"table": "shop.customers", "watermark": "at"}}), "reads all of a source"),
        (settings({"bigquery": {"table": "shop.customers", "query": "select 1"}}), "either `table` or `query`"),
        (settings(facts={"orders": {"references": {"customer": "crm"}}}), "Join to its crosswalk"),
    ],
    ids=lambda value: "" if value.startswith("{") else value,
)
def test_what_the_warehouse_cannot_honour_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings(text)
