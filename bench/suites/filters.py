"""Top 10 among the rows that pass a filter, or that `among` lists."""

import datetime
import functools
import json

import sqlalchemy as sa

from bench.harness import Bench, Database
from bench.systems import ANY_WORD, GIN, PG_SEARCH, PG_SEARCH_SESSION, PG_TEXTSEARCH, SQLIR, SYSTEMS
from bench.timing import Action, compare, statement, table
from sqlir import BM25, Index, lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

_COLUMNS = ["source", "share", "bucket", "published", "kind", "region"]
_START = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
_SPAN = datetime.timedelta(seconds=2**31 / 25)

# These columns have nothing to do with the text. `bucket` has 10,000 values, and `published` one for nearly each row.
# `other` is like `bucket`, but only a B-tree has it, and no search index.
# `kind` and `region` have 10 values each.
_ADD_COLUMNS = f"""
    alter table docs add share text, add bucket int, add other int, add published timestamptz;
    alter table docs add kind int, add region int;
    alter table docs
      alter kind type int using id % 10,
      alter region type int using id / 10 % 10,
      alter bucket type int using (hashint4(id) & 2147483647) % 10000,
      alter other type int using (hashint4(id) & 2147483647) % 10000,
      alter published type timestamptz using '{_START}'::timestamptz + (hashint4(id) & 2147483647) * interval '0.04 s';
    alter table docs alter share type text
      using case when bucket < 5000 then '50%' when bucket < 5100 then '1%' when bucket = 5100 then '0.01%' else '' end
"""
_PG_SEARCH_INDEX = """
    create extension pg_search;
    create index docs_bm25 on docs using bm25 (
      id, (body::pdb.simple('stemmer=english', 'stopwords_language=english')),
      (source::pdb.literal), (share::pdb.literal), bucket, published
    ) with (key_field = 'id')
"""
_RANKINGS = {
    GIN: f"select id, ts_rank(v, {ANY_WORD}) from docs where v @@ {ANY_WORD} and {{where}} order by 2 desc limit 10",
    PG_SEARCH: "select id, pdb.score(id) from docs where body ||| %(q)s and {where} order by 2 desc limit 10",
    PG_TEXTSEARCH: "select id from docs where {where} order by body <@> to_bm25query(%(q)s, 'docs_bm25') limit 10",
}


@functools.cache
def with_columns(bench: Bench, system: str) -> Database:
    """`docs` with columns to filter by, which `system` has indexed in its best way."""
    database = bench.load()
    database.db.execute(_ADD_COLUMNS)
    if system == SQLIR:
        lifecycle.create(connect(database.url), Request("ix", "docs", [Field("body")], filters=_COLUMNS))
    elif system == PG_SEARCH:
        database.db.execute(_PG_SEARCH_INDEX)
        database.db.execute(PG_SEARCH_SESSION)
    else:
        SYSTEMS[system].build(database.url)
    for column in [*_COLUMNS, "other"]:
        database.db.execute(f"create index on docs ({column})")
    database.db.execute("vacuum analyze")
    return database


def run(bench: Bench) -> None:
    for label, share in {"50%": 0.5, "1%": 0.01, "0.01%": 0.0001}.items():
        since = (_START + _SPAN * (1 - share)).isoformat()
        _compare(bench, f"one value, {label}", f"share = '{label}'", _filter({"share": label}))
        _compare(bench, f"a range, {label}", f"published >= '{since}'", _filter({"published": {"gte": since}}))
        _compare(bench, f"among, {label}", f"other < {round(share * 10000)}", None)
    sizes = "select sum(pg_total_relation_size(oid))::float8 / 2 ^ 20 from pg_class where relkind = %s and relname ~ %s"
    db = with_columns(bench, SQLIR).db
    rows = [
        [name, db.execute(sizes, selection).fetchall()[0][0]]
        for name, selection in {
            SQLIR: ("r", "^filter_"),
            "B-trees": ("i", f"^docs_({'|'.join(_COLUMNS)})_idx$"),
        }.items()
    ]
    table(f"Indexing the columns {', '.join(_COLUMNS)}", ["", "MB"], rows)


def _filter(conditions: dict[str, object]) -> str:
    return f"filter => '{json.dumps(conditions)}'"


def _through_the_orm(database: Database, where: str) -> Action:
    connection = connect(database.url).connect().execution_options(isolation_level="AUTOCOMMIT")
    docs = sa.Table("docs", sa.MetaData(), autoload_with=connection)
    index = Index.reflect(connection, "ix", docs)
    return lambda q: connection.execute(sa.select(index.hits(q, model=BM25(), top=10, where=sa.text(where)))).all()


def _compare(bench: Bench, label: str, where: str, filter: str | None) -> None:
    """With no `filter`, sqlir gets the keys that pass."""
    keys = f"array(select id from docs where {where})"
    argument = filter or f"among => {keys}"
    rankings = {SQLIR: f"select id, score from ix.bm25(%(q)s, top => 10, {argument.replace('%', '%%')})"}
    rankings |= {peer: sql.format(where=where.replace("%", "%%")) for peer, sql in _RANKINGS.items()}
    systems = {system: statement(with_columns(bench, system).db, rankings[system]) for system in bench.systems}
    if filter is None:
        systems["sqlir, with SQLAlchemy's where"] = [_through_the_orm(with_columns(bench, SQLIR), where)]
        systems["listing the keys alone"] = statement(with_columns(bench, SQLIR).db, f"select cardinality({keys})")
    queries = bench.fewer_queries(4 if filter else 20)

    def hits(system: str, query: str) -> int:
        return with_columns(bench, system).db.execute(rankings[system], {"q": query}).rowcount

    # It filters a ranking of limited depth, or else scores rows that do not match. GIN has the same terms.
    if PG_TEXTSEARCH in systems and any(hits(PG_TEXTSEARCH, q) != hits(GIN, q) for q in bench.queries["web"]):
        del systems[PG_TEXTSEARCH]
        label += f"; {PG_TEXTSEARCH} gives a wrong number of rows"
    compare(f"Filtered top 10: {label}", systems, queries)
