# Written by makemigrations.
# ruff: noqa: RUF012
import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import sqlir.django


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Article",
            fields=[
                ("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(db_column="Head line", max_length=100)),
                ("body", models.TextField(default="")),
                ("year", models.SmallIntegerField(null=True)),
                ("lang", models.CharField(db_column="language", max_length=2, null=True)),
                ("is_free", models.BooleanField(default=True)),
                ("price", models.DecimalField(decimal_places=2, max_digits=5, null=True)),
                ("day", models.DateField(null=True)),
                ("instant", models.DateTimeField(null=True)),
                ("token", models.UUIDField(null=True)),
                ("ratio", models.FloatField(null=True)),
                (
                    "labels",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), null=True, size=None),
                ),
                ("views", models.IntegerField(default=0)),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Author",
            fields=[
                ("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "article_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="news.article",
                    ),
                ),
                ("stars", models.IntegerField(default=0)),
            ],
            bases=("news.article",),
        ),
        migrations.CreateModel(
            name="Story",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("news.article",),
        ),
        migrations.AddField(
            model_name="article",
            name="author",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="articles", to="news.author"
            ),
        ),
        migrations.AddField(
            model_name="article",
            name="readers",
            field=models.ManyToManyField(related_name="+", to="news.author"),
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("article", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="news.article")),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "owner", "code", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("code", models.CharField(max_length=5)),
                ("text", models.TextField()),
                ("score", models.IntegerField(default=7)),
                ("owner", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="news.author")),
            ],
        ),
        migrations.AddIndex(
            model_name="article",
            index=sqlir.django.SearchIndex(
                fields=["title", "body"],
                filters=["year", "lang", "is_free", "price", "day", "instant", "token", "ratio", "labels", "author"],
                name="news",
                weights={"title": 2},
            ),
        ),
        migrations.AddIndex(
            model_name="note",
            index=sqlir.django.SearchIndex(fields=["text"], name="own_notes", scope="owner"),
        ),
        migrations.AddIndex(
            model_name="note",
            index=sqlir.django.SearchIndex(analyzer="simple", fields=["text"], name="all_notes"),
        ),
    ]
