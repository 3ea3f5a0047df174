"""Alembic's entry point, which runs inside the transaction that `store.database` hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
