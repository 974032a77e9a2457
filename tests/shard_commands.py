"""What the commands do with an index over shards, whichever engine has those."""

import psycopg
from indexing import found
from sharding import listed

from sqlir.compiler.runtime import RUNTIME

CREATE = ["create", "ix", "--table", "docs", "--key", "id", "--field", "body"]
# Of two partitions by hash, `even` has 1 and 2, and `odd` has 3. Of two shards of Citus, one has 1 and 3.
ROWS = [(1, None, "red fox", 1, "a"), (2, None, "red red hen", 1, "a"), (3, None, "blue owl sings red", 1, "a")]


def use_every_command(db, cli):
    """On the index that CREATE made of ROWS in two shards. It is dropped in the end."""
    assert "blue owl sings red" in cli("search", "ix", "owl").stdout
    assert [listed(cli)[part] for part in ("source", "rows", "health")] == ["docs (2 shards)", 3, "ok"]
    for command in ("check", "optimize", "rebuild", "maintain"):
        assert cli(command, "ix").exit_code == 0, command
    assert cli(*CREATE).exit_code == 0
    assert "exists" in cli(*CREATE, "--field", "title").stderr
    assert "an index over shards, which cannot do that" in cli("group", "site", "--member", "ix").stderr

    db.execute("create view reds as select * from ix.bm25('red'); insert into ix.synonyms values ('vixen', 'fox')")
    assert "division by zero" in cli("alter", "ix", "--filter", "share=1 / (id - 1)").stderr
    assert cli("alter", "ix", "--drop-filter", "share", "--filter", "year").exit_code == 0
    assert found(db, "vixen", filter={"year": 1}) == [1]

    [(record,)] = db.execute("select obj_description('ix._version'::regclass)")
    db.execute(f"comment on view ix._version is {psycopg.sql.quote(record.replace(RUNTIME, 'sqlir_00000000'))}")
    assert "run `sqlir install`" in listed(cli)["health"]
    assert cli("install").exit_code == 0
    assert (listed(cli)["health"], db.execute("select count(*) from reds").fetchone()) == ("ok", (3,))

    assert "view public.reds" in cli("drop", "ix", "--force").stderr
    db.execute("drop view reds")
    assert "--force" in cli("drop", "ix").stderr
    assert cli("drop", "ix", "--force").exit_code == 0
    assert cli("list", "--json").stdout.strip() == "[]"
