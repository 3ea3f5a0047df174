import gzip
import io
import json
from datetime import date, timedelta

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from mdm_platform.connectors.destinations import refresh_destinations
from mdm_platform.connectors.sources import buckets
from mdm_platform.errors import InputError, MdmError
from mdm_platform.pipeline import remote
from mdm_platform.store.buckets.s3 import S3Bucket
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.databases import configure
from mdm_platform_tests.support.runs import run_project


def source(folder, bucket, path, **feed):
    project, store = configure(folder, {"contact": contacts(crm={"path": f"s3://{bucket.name}/{path}", **feed})})
    return lambda **options: [load.row_count for load in remote.pull(project, store, "crm", **options)]


def put(bucket, name, content, **options):
    bucket.put_object(Key=name, Body=content, **options)


def read(bucket, name):
    return bucket.Object(name.removeprefix(f"s3://{bucket.name}/")).get()["Body"].read()


def test_a_first_load_a_change_a_failure_and_an_erasure(bucket, tmp_path, monkeypatch):
    entity = contacts(crm={"path": f"s3://{bucket.name}/crm"})
    project, store = configure(tmp_path, {"contact": entity}, publish={"s3": f"s3://{bucket.name}/out"})

    def golden():
        pointer = json.loads(read(bucket, "out/current.json"))
        return len(pq.read_table(io.BytesIO(read(bucket, pointer["tables"]["contact_golden"]))))

    put(bucket, "crm/2024-01-01.csv", people(20))
    assert mdm("run", "--project", tmp_path).code == 0
    assert (golden(), remote.waiting(project, store, "crm")) == (20, [])

    put(bucket, "crm/2024-01-02.csv", people(1, start=20))
    assert len(remote.waiting(project, store, "crm")) == 1
    run_project(project)
    upload = S3Bucket.upload

    def fail_halfway(opened, name, *arguments):
        if "lineage" in name:
            bucket.Object(name).initiate_multipart_upload()
            raise MdmError("The connection broke.")
        upload(opened, name, *arguments)

    with monkeypatch.context() as patch, pytest.raises(MdmError, match="next run will try again"):
        patch.setattr(S3Bucket, "upload", fail_halfway)
        refresh_destinations(project, store)
    assert golden() == 20
    assert len(refresh_destinations(project, store)) == 1
    assert (golden(), refresh_destinations(project, store), list(bucket.multipart_uploads.all())) == (21, [], [])

    assert mdm("erase", "crm:3", "--yes", "--project", tmp_path).code == 0
    stored = bucket.objects.filter(Prefix="out/snapshots/")
    everything = repr([pq.read_table(io.BytesIO(read(bucket, found.key))).to_pylist() for found in stored])
    assert "p4@acme.com" in everything and "p3@acme.com" not in everything


def test_a_pointer_that_someone_else_made_is_left_alone(bucket, tmp_path):
    (tmp_path / "crm.csv").write_text(people(2))
    entities = {"contact": contacts(crm={"path": "crm.csv"})}
    project, store = configure(tmp_path, entities, publish={"s3": f"s3://{bucket.name}"})
    put(bucket, "current.json", "theirs")
    run_project(project)

    with pytest.raises(MdmError, match="was not made by this project"):
        refresh_destinations(project, store)
    assert [read(bucket, found.key) for found in bucket.objects.all()] == [b"theirs"]


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("crm", 15),
        ("crm/*.csv", 3),
        ("crm/**/*.csv", 15),
        ("crm/*/*.csv", 4),
        ("crm/{a,b}.csv", 3),
        ("crm/[!a].csv", 2),
    ],
)
def test_a_pattern_names_what_it_does_in_cloud_storage(bucket, tmp_path, pattern, rows):
    for number, name in enumerate(["a.csv", "b.csv", "eu/c d+.csv", "eu/old/e.csv", "_tmp/f.csv", "../crm2/g.csv"]):
        put(bucket, f"crm/{name}".replace("crm/../", ""), people(2**number))

    assert sum(source(tmp_path, bucket, pattern)()) == rows


def test_a_backfill_reads_its_own_day_and_an_object_written_again_is_new(bucket, tmp_path):
    pull = source(tmp_path, bucket, "crm/")
    put(bucket, "crm/2024-01-01/a.csv", people(1))
    put(bucket, "crm/2024-01-02/a.csv", people(2))
    put(bucket, "crm/2024-01-02/b.csv", people(3, start=2))

    assert (pull(days=[date(2024, 1, 2)]), pull(), pull()) == ([5], [1], [])
    put(bucket, "crm/2024-01-01/a.csv", people(1).replace("p0", "q0"))
    assert pull() == [1]


def test_a_smaller_export_leaves_the_last_one_s_extra_shards_out(bucket, tmp_path, monkeypatch):
    pull = source(tmp_path, bucket, "crm/", mode="full")
    for shard in range(3):
        put(bucket, f"crm/export-{shard:012}.csv", people(2, start=2 * shard))
    assert pull(settled_only=True) == []
    monkeypatch.setattr(buckets, "QUIET", timedelta(hours=-1))
    assert pull(settled_only=True) == [6]

    put(bucket, f"crm/export-{0:012}.csv", people(3))

    assert (pull(), pull()) == ([3], [])


def test_a_broken_object_holds_up_no_later_one_and_times_of_day_are_loads_of_their_own(bucket, tmp_path):
    pull, failures = source(tmp_path, bucket, "crm", mode="full"), []
    put(bucket, "crm/crm_20250104.parquet", "not Parquet")
    put(bucket, "crm/crm_20250105_0800.csv", people(2))
    put(bucket, "crm/crm_20250105_1700.csv", people(3))

    assert pull(on_failure=failures.append) == [2, 3]
    assert [(error.source, error.file) for error in failures] == [
        ("crm", f"s3://{bucket.name}/crm/crm_20250104.parquet")
    ]


def test_gzip_encoded_objects_are_unpacked(bucket, tmp_path):
    parquet = io.BytesIO()
    pq.write_table(pyarrow.csv.read_csv(io.BytesIO(people(3).encode())), parquet)
    put(bucket, "crm/2024-01-01.parquet", gzip.compress(parquet.getvalue()), ContentEncoding="gzip")
    put(bucket, "crm/2024-01-02.csv", gzip.compress(people(2).encode()), ContentEncoding="gzip")

    assert source(tmp_path, bucket, "crm")() == [3, 2]


def test_a_bad_object_a_missing_bucket_and_missing_credentials_are_named(bucket, tmp_path, monkeypatch):
    pull = source(tmp_path, bucket, "crm.parquet")
    put(bucket, "crm.parquet", "not Parquet")
    with pytest.raises(InputError, match=f"s3://{bucket.name}/crm.parquet"):
        pull()

    bucket.objects.delete()
    bucket.delete()
    with pytest.raises(InputError, match=f"{bucket.name}.*Check the name"):
        pull()

    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(InputError, match="AWS_PROFILE"):
        pull()
