"""A project with datasets and a bucket folder of its own, on the emulators or in a real Google Cloud project."""

import secrets

from google.cloud import bigquery

from mdm_platform_tests.support.projects import ProjectFolder


class Cloud(ProjectFolder):
    def __init__(self, folder, client, bucket, location):
        super().__init__(folder)
        self.client, self.bucket, self.location = client, bucket, location
        self._name = f"mdm_test_{secrets.token_hex(6)}"
        self.sources, self.master = (f"{client.project}.{self._name}_{role}" for role in ("sources", "master"))
        self.uri = f"gs://{bucket.name}/{self._name}"
        dataset = bigquery.Dataset(self.sources)
        dataset.location = location
        client.create_dataset(dataset)

    def configure(self, **settings):
        google = {"project": self.client.project, "location": self.location}
        settings = {"google": google, "publish": {"bigquery": self.master}} | settings
        self.write_settings(settings)

    def run(self, *arguments):
        return self.succeed("run", *arguments)

    def rows(self, sql):
        """`{sources}` and `{master}` stand for the two datasets."""
        job = self.client.query(sql.format(sources=f"`{self.sources}`", master=f"`{self.master}`"))
        return [tuple(row) for row in job.result()]

    def write(self, table, sql):
        """Run SQL on `{table}`. Unlike BigQuery, the emulator takes only a change of metadata for a modification."""
        self.rows(sql.replace("{table}", f"`{self.sources}.{table}`"))
        written = self.client.get_table(f"{self.sources}.{table}")
        written.description = secrets.token_hex(4)
        self.client.update_table(written, ["description"])
        return f"{self.sources}.{table}"

    def tables(self, dataset):
        return {table.table_id for table in self.client.list_tables(dataset)}

    def blob(self, name):
        return self.bucket.blob(f"{self._name}/{name}")

    def upload(self, name, content):
        self.blob(name).upload_from_string(content)

    def objects(self, folder=""):
        blobs = self.bucket.list_blobs(prefix=f"{self._name}/{folder}")
        return {blob.name.removeprefix(f"{self._name}/{folder}"): blob for blob in blobs}

    def remove(self):
        for dataset in (self.sources, self.master, f"{self.master}_work"):
            self.client.delete_dataset(dataset, delete_contents=True, not_found_ok=True)
        for blob in self.objects().values():
            blob.delete()
