"""Users' own clients of a database, which share no code with the product's, and a project that uses one."""

import pytest
import sqlalchemy as sa

from mdm_platform_tests.support.projects import ProjectFolder

VARIABLE = "MDM_TEST_URL"

_DRIVERS = {"postgres": "postgresql+psycopg", "mariadb": "mysql+pymysql", "sqlite": "sqlite"}


def only(*kinds):
    """Runs a test on these databases alone."""
    return pytest.mark.parametrize("database", kinds, indirect=True)


class SqlClient:
    def __init__(self, kind, url):
        self.kind, self.url = kind, url
        address = sa.make_url(url).set(drivername=_DRIVERS[kind])
        self._connection = sa.create_engine(address, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect()

    def run(self, *statements):
        """Returns the last one's rows."""
        for statement in statements:
            result = self._connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return [tuple(row) for row in result] if result.returns_rows else []

    def tables(self):
        return set(sa.inspect(self._connection).get_table_names())

    def close(self):
        self._connection.close()


class SnowflakeClient:
    kind = "snowflake"

    def __init__(self, server, name):
        import snowflake.connector

        self.url, address = f"{server}/{name}/public?protocol=http&network_timeout=10", sa.make_url(server)
        self._connection = snowflake.connector.connect(
            **{"user": "mdm", "password": "any", "account": "local", "database": name, "schema": "public"},
            **{"host": address.host, "port": address.port, "protocol": "http", "network_timeout": 30},
            session_parameters={"CLIENT_TELEMETRY_ENABLED": False, "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False},
        )

    def run(self, *statements):
        return [self._connection.cursor().execute(statement).fetchall() for statement in statements][-1]

    def tables(self):
        listed = "select table_name from information_schema.tables where table_schema = 'PUBLIC' and table_type = "
        return {name.lower() for (name,) in self.run(f"{listed} 'BASE TABLE'")}

    def close(self):
        self._connection.close()


def configure(folder, entities, **settings):
    """Returns the project and its state."""
    built = ProjectFolder(folder).write_settings({"entities": entities, **settings})
    return built.project, built.store
