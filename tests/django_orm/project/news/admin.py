from django.contrib import admin

from news.models import Article, Link
from sqlir.django.admin import SearchAdminMixin


@admin.register(Article)
class ArticleAdmin(SearchAdminMixin, admin.ModelAdmin):
    list_display = ("title", "year", "author")
    list_filter = ("lang", "readers")
    list_per_page = 2


@admin.register(Link)
class LinkAdmin(admin.ModelAdmin):
    autocomplete_fields = ("article",)
