"""Alembic runs this inside the transaction that `schema.upgrade` is given."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
