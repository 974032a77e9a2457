"""Ranked search in the admin."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django.contrib import messages
from django.contrib.admin.views.main import ORDER_VAR
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from psycopg.errors import ProgramLimitExceeded

from sqlir.django.queryset import matching, search


class SearchAdminMixin:
    """Put it before ModelAdmin. The search box and autocompletion then use the model's index, best rows first."""

    search_options: ClassVar[Mapping[str, Any]] = {"operator": "and"}
    """Arguments of `search`, such as `index` or `model`."""

    search_fields: Any = ("pk",)  # Unused, but without any Django shows no search box.

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not search_term.strip():
            return queryset, False
        if request.GET.get(ORDER_VAR):  # The user chose a column to sort by.
            options = {name: value for name, value in self.search_options.items() if name not in ("model", "top")}
            found = matching(queryset, search_term, **options)
        else:
            found = search(queryset, search_term, **self.search_options)
        # Tried here, since the page reads its rows while it renders, where a refusal would be a server error.
        try:
            with transaction.atomic(found.db):
                list(found[:1])
        except DatabaseError as error:
            if not isinstance(error.__cause__, ProgramLimitExceeded):
                raise
            messages.error(request, f"Cannot search: {error.__cause__.diag.message_primary}.")
            return queryset.none(), False
        return found, False
