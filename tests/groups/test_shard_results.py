"""An index over shards gives what one index of all the rows gives."""

import pytest
from citus_cluster import Distributed, citus_nodes  # noqa: F401
from indexing import call, create_index
from pooling import FILTERS, QUERIES, RANKINGS, assert_same_ranking, rows
from sharding import COLUMNS, Sharded, insert, two_servers  # noqa: F401

from sqlir.cli import run


@pytest.fixture(scope="module")
def partitioned(module_db, module_url, cluster, servers):
    """Two shards on one server, one on another, and a local one."""
    sharded = Sharded(cluster.url(module_db.info.dbname), module_db, servers, is_blank=True)
    for remainder, server in enumerate([0, 0, 1, None]):
        sharded.add_partition(f"part_{remainder}", server, 4, remainder)
    return module_db, module_url


@pytest.fixture(scope="module")
def distributed(nodes):
    """Three shards on the workers, and one on the coordinator, which reads and writes that in the client's session."""
    with Distributed(nodes, shard_count=4) as table:
        table.admin.execute("select citus_set_node_property(%s, 5432, 'shouldhaveshards', true)", [nodes[0].host])
        table.move(1, 0)
        yield table.db, table.url


@pytest.fixture(scope="module", params=["partitioned", "distributed"], ids=["postgres_fdw", "Citus"])
def db(request):
    db, url = request.getfixturevalue(request.param)
    insert(db, rows(1, range(500)))
    options = "--key id --field title:2 --field body --filter year --filter kind".split()  # noqa: SIM905
    assert run(["create", "ix", "--table", "docs", *options, "--url", url]) == 0
    # Writes go through the coordinator. Only one shard has "running", and only others "runs".
    insert(db, rows(2, range(500, 540)))
    db.execute("delete from docs where id % 50 = 0; update docs set body = body || ' runs' where id % 30 = 1")
    db.execute("update docs set body = 'running' where id = 2")
    db.execute(f"create table whole ({COLUMNS}, primary key (id)); insert into whole select * from docs")
    create_index(url, "whole", "whole", ["title:2", "body"], filters=["year", "kind"])
    for index in ("ix", "whole"):
        db.execute(f"insert into {index}.synonyms values ('gale', 'wind')")
    return db


def both(db, function, query, **arguments):
    return [call(db, function, query, index, **arguments) for index in ("ix", "whole")]


@pytest.mark.parametrize(("model", "parameters"), RANKINGS)
def test_rankings(db, model, parameters):
    for query in [*QUERIES, "runn*", "gale"]:
        assert_same_ranking(*both(db, model, query, top=10, **parameters), query)
    boost = {"year": {"weight": 2, "pivot": 5, "origin": 2012}}
    for arguments in (
        {},
        {"top": 0},
        {"top": 40, "boost": boost},
        {"collapse": "year"},
        {"among": [*range(0, 600, 7), None]},
    ):
        assert_same_ranking(*both(db, model, "plant rain", **arguments, **parameters), arguments)


def test_matches_counts_facets_and_suggestions(db):
    cases = [("count", query, {}) for query in QUERIES]
    cases += [("count", "storm", {"filter": filter}) for filter in FILTERS]
    cases += [("count", "storm", {"among": among}) for among in ([], [*range(99), 2**40])]
    cases += [
        ("match", "rain pl*", {"order_by": order_by, "top": 30}) for order_by in (None, "year desc, id", "kind, year")
    ]
    cases += [("facets", "sto*", {"by": by, "top": 6}) for by in ("year", "kind", "title")]
    cases += [("facets", "*", {"by": "year", "ranges": "[10, 2010]"})]
    cases += [
        ("suggest", prefix, {"top": top}) for prefix in ("s", "solar pl", "solar runn", "zebra") for top in (1, 10)
    ]
    cases += [("count", query, {"syntax": "typing"}) for query in ("solar strom", "solarstorm ", "wint")]
    for function, query, arguments in cases:
        found, wanted = both(db, function, query, **arguments)
        assert found == wanted, (function, query, arguments)
    assert [sorted(keys) for keys in both(db, "match", "rain -storm")] == 2 * [
        sorted(call(db, "match", "rain -storm", "whole"))
    ]


@pytest.mark.parametrize("query", ["storm", '"solar storm" pl*', "runn*", "gale", "strom~"])
def test_snippets_and_highlights(db, query):
    def marks(index):
        statement = f"""
            select id, {index}.snippet(id, %(q)s, 40, start_mark => '['),
              array(select h::text from {index}.highlights(id, %(q)s) h)
            from unnest('{{1, 2, 3, 31, 61, 9999, 9999999999}}'::bigint[]) id
        """
        return db.execute(statement, {"q": query}).fetchall()

    assert marks("ix") == marks("whole")
