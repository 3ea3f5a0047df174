import io
import shutil
from hashlib import md5

import pytest

from mdm_platform.errors import RunHeldError
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.erasing import EARLIER, HER, HERS, NAMESAKE, ORDERS, erase
from mdm_platform_tests.support.living import SCORED, SETTINGS, Living, files_holding, people, person


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """She has had a second key and another phone, and record shop:9 was hers before someone else overwrote it."""
    living = Living(tmp_path_factory.mktemp("lived"), SCORED)
    living.run(
        crm=[EARLIER, EARLIER | {"id": "k-77302"}, *people(1, 30)],
        shop=[HER | {"id": "9"}, *people(1, 5)],
        list=[EARLIER, *people(1, 5)],
        orders=ORDERS,
    )
    decide = ["decide", "--project", living.folder]
    mdm(*decide, "override", "crm:k-77301", "city", "Mendocino")
    mdm(*decide, "no-match", "crm:k-77301", "crm:1", "--reason", "She phoned")
    mdm(*decide, "no-match", "crm:2", "crm:3", "--reason", "Says Ms QUENNEVILLE")
    mdm(*decide, "no-match", "crm:4", "crm:5", "--reason", "Cousins in Fresno")
    living.run(crm=[HER, *people(1, 30)], shop=[person(40, "9"), HER | {"id": ""}], list=[HER, *people(1, 5)])
    with pytest.raises(RunHeldError):
        living.run(crm=[HER | {"email": "ysolde@postbox.net"}, person(1)])
    living.store.submissions.add("crm", "new", {"name": HER["name"], "phone": HER["phone"]}, "app")
    (living.store.cache / "2").mkdir(parents=True, exist_ok=True)
    (living.store.cache / "2" / "report.html").write_text(HER["name"])
    return living


@pytest.fixture
def living(lived, tmp_path):
    return Living(shutil.copytree(lived.folder, tmp_path / "project"), SCORED)


def test_no_stored_file_keeps_a_value_that_only_she_had(living):
    held = files_holding(living.store.root, HERS)
    assert {value for values in held.values() for value in values} == set(HERS)
    assert {path.split("/")[0] for path in held} >= {"loads", "snapshots", "models", "control.db", "cache"}
    ids, golden = living.ids(), living.table("golden")

    erased = erase(living, "crm:k-77301", "--yes")
    assert erased.code == 0, erased.err
    assert files_holding(living.store.root, HERS) == {}
    assert "Ysolde" not in erased.err + erase(living, "--log").out

    her_id = ids["crm:k-77301"]
    assert living.ids() == {record: entity_id for record, entity_id in ids.items() if entity_id != her_id}
    assert living.table("golden") == [row for row in golden if row["entity_id"] != her_id]
    assert living.events() == {("retired", her_id)}
    assert [row["item"] for row in living.table("orders", entity="_facts")] == ["kettle"]
    assert [row.why for row in living.store.decisions.all()] == ["", "", "", "Cousins in Fresno"]
    assert living.store.held.get().loads


def test_she_stays_out_when_sources_send_her_again(living):
    erase(living, "crm:k-77301", "--yes")
    kept = living.ids()
    living.run(
        crm=[HER, *people(1, 30)],
        list=[HER | {"city": "Zzyzx", "phone": "415-867-1111"}, *people(1, 5), NAMESAKE],
        orders=[*ORDERS, ORDERS[0] | {"order": 3}],
    )
    assert files_holding(living.store.root, HERS) == {}
    assert living.ids().items() > kept.items()
    assert len(living.ids()) == len(kept) + 1
    assert mdm("rollback", 1, "--project", living.folder).code == 0
    assert files_holding(living.store.root, HERS) == {}


def test_an_interrupted_erasure_is_finished_by_the_next_writer(living, monkeypatch, tmp_path):
    rewrite, calls = Rewriter.rewrite, iter(range(12))

    def until_the_disk_fills(*arguments, **options):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")
        rewrite(*arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(Rewriter, "rewrite", until_the_disk_fills)
        assert erase(living, "crm:k-77302", "--yes").code == 1
    assert "unfinished" in erase(living, "--log").out
    assert "Erasure 1 is unfinished" in mdm("status", "--project", living.folder).out
    assert mdm("backup", tmp_path / "backup", "--project", living.folder).code == 0
    assert files_holding(living.store.root, HERS) == files_holding(tmp_path / "backup", HERS) == {}


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_is_erased_without_a_yes(living, monkeypatch, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    asked = erase(living, "crm:k-77301")
    assert asked.code == 1
    assert all(shown in asked.err for shown in ("crm:k-77302", "Ysolde Quenneville", "shop:9"))
    assert living.store.erasures.all() == []


def test_an_unknown_record_is_refused(living):
    assert [erase(living, record, "--yes").code for record in ("crm:nobody", "nowhere:1")] == [2, 2]


def test_someone_who_was_once_wrongly_matched_to_her_is_kept(tmp_path):
    living = Living(tmp_path)
    living.run(crm=[HER, person(1, email=HER["email"])])
    mdm("decide", "no-match", "crm:k-77301", "crm:1", "--project", tmp_path)
    living.run()
    assert erase(living, "crm:k-77301", "--yes").code == 0
    assert files_holding(living.store.root, ["quenneville", "8675309", "k-77301"]) == {}
    assert [row["source_ids"] for row in living.table("golden", 1)] == [["crm:1"]]
    living.run()
    assert [row["name"] for row in living.table("golden")] == [person(1)["name"]]


def malformed_list(living):
    """A keyless extract in which her row and that of person 1 have lost a cell."""
    path = living.write("list", people(2, 6))
    broken = [f"{row['name']},{row['email']},415-555-{row['id'][-1] * 4}\n" for row in (HER, person(1, 8))]
    header, *rows = path.read_text().splitlines(keepends=True)
    path.write_text("".join([header, *broken, *rows]))
    return living.load_file("list", path)


def test_her_malformed_row_in_a_keyless_source_leaves_no_hash(tmp_path):
    hers = [md5(cell.encode()).hexdigest() for cell in ("415-555-1111", f"{HER['name']},{HER['email']}")]
    living = Living(tmp_path)
    living.run(crm=[HER], list=[HER, *people(1, 6)])
    malformed_list(living)
    living.run()
    assert list(files_holding(living.store.root, hers).values()) == [hers]

    assert erase(living, "crm:k-77301", "--yes").code == 0
    assert files_holding(living.store.root, hers) == {}
    living.load("list", people(1, 6))
    malformed_list(living)
    living.run()
    assert files_holding(living.store.root, hers) == {}
    assert {row["name"] for row in living.table("golden")} == {row["name"] for row in people(1, 6)}


def test_facts_are_rekeyed_and_erased_by_a_column_that_starts_with_an_underscore(tmp_path):
    living = Living(tmp_path, SETTINGS.replace("{customer: crm}", "{_buyer: crm}"))
    living.run(crm=[HER, person(1)])
    living.run(orders=[{"order": order["order"], "_buyer": order["customer"]} for order in ORDERS])
    assert erase(living, "crm:k-77301", "--yes").code == 0
    kept = {"order": "2", "column_buyer": "1", "entity_id": living.ids()["crm:1"]}
    assert living.table("orders", entity="_facts") == [kept]


def test_her_key_stays_out_of_the_records_that_refer_to_her(tmp_path):
    firms = "  firm: {kind: organization, fields: {name: text}, matching: {method: exact}, sources: {erp: SOURCE}}"
    source = "{key: id, mode: full, columns: {name: name}, references: {owner: crm}}"
    living = Living(tmp_path, SETTINGS.replace("facts:", f"{firms.replace('SOURCE', source)}\nfacts:"))
    owned = [{"id": 1, "name": "Locket Works", "owner": HER["id"]}, {"id": 2, "name": "Kettle Works", "owner": "1"}]
    living.run(crm=[HER, person(1)], erp=owned)
    assert erase(living, "crm:k-77301", "--yes").code == 0
    living.run(erp=[*owned, {"id": 3, "name": "Chain Works", "owner": HER["id"]}])
    assert files_holding(living.store.root, [HER["id"]]) == {}
    owners = {row["name"]: row["contact_entity_id"] for row in living.table("golden", entity="firm")}
    assert owners == {"Locket Works": None, "Kettle Works": living.ids()["crm:1"], "Chain Works": None}
