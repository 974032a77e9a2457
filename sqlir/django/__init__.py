"""Search as a part of a Django project. Add "sqlir.django" to INSTALLED_APPS."""

from sqlir.django.group import SearchGroup
from sqlir.django.index import SearchIndex
from sqlir.django.queryset import SearchQuerySet

__all__ = ["SearchGroup", "SearchIndex", "SearchQuerySet"]
