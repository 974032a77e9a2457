"""What INSTALLED_APPS turns on."""

from django.apps import AppConfig
from django.core import checks
from django.db import connections
from django.db.models.signals import post_migrate

from sqlir.django.group import provide_groups
from sqlir.django.index import check_lookups
from sqlir.django.schema_editor import SearchSchemaEditor


class SqlirConfig(AppConfig):
    name = "sqlir.django"
    label = "sqlir"

    def ready(self) -> None:
        """Django tells an index nothing when its columns change, so the schema editor of each backend is extended."""
        for connection in connections.all():
            editor = connection.SchemaEditorClass
            if connection.vendor == "postgresql" and not issubclass(editor, SearchSchemaEditor):
                type(connection).SchemaEditorClass = type(editor.__name__, (SearchSchemaEditor, editor), {})
        checks.register(check_lookups, checks.Tags.models)
        post_migrate.connect(provide_groups, dispatch_uid="sqlir.provide_groups")
