import shutil
import time

import pytest

from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import Store
from mdm_platform_tests.support.living import Living, people


@pytest.fixture
def living(tmp_path):
    return Living(tmp_path / "project")


def test_loads_are_not_taken_for_debris_when_the_database_is_lost_or_mixed_up(living, tmp_path):
    load, database = living.load("crm", people(2)), living.store.root / "control.db"
    database.unlink()
    with pytest.raises(InputError, match="does not know"):
        Store.open(living.project)
    shutil.copyfile(Living(tmp_path / "other").store.root / "control.db", database)
    with pytest.raises(InputError, match="another state folder"):
        Store.open(living.project)
    assert load.folder.exists()


def test_a_damaged_database_is_named(living):
    (living.store.root / "control.db").write_bytes(b"not a database" * 100)
    with pytest.raises(MdmError, match=r"control\.db cannot be opened"):
        Store.open(living.project)


@pytest.mark.parametrize("url", ["mysql://me:secret@/mdm", "postgresql://me:top@secret@/mdm"])
def test_a_wrong_url_is_refused_without_showing_its_password(living, monkeypatch, url):
    monkeypatch.setenv("MDM_DATABASE_URL", url)
    with pytest.raises(InputError, match=r"must look like|does not hold a URL") as refused:
        Store.open(living.project)
    assert "secret" not in str(refused.value)


def test_a_server_soon_reads_a_database_that_was_put_in_the_place_of_its_own(living, tmp_path):
    database = living.store.root / "control.db"
    shutil.copyfile(database, tmp_path / "earlier.db")
    living.load("crm", people(2))
    served = Store.open(living.project, pooled=True)
    assert len(served.loads.all()) == 1
    (tmp_path / "earlier.db").replace(database)
    time.sleep(1.1)
    assert served.loads.all() == []
    served.database.dispose()
