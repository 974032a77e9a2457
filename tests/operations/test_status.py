"""`sqlir list` and the view behind it."""

import json

from indexing import TABLE_D, create_index


def test_list_shows_size_segments_pending_work_and_health(db, url, cli, owner):
    db.execute(TABLE_D)
    create_index(url)
    db.execute("update d set body = 'green' where id = 1; insert into d values (4, 'new')")
    [shown] = json.loads(cli("list", "--json").stdout)
    assert shown.pop("bytes") > 50_000
    assert shown == dict(index="ix", source="d", owner=owner, rows=4, segments=1, pending=3, health="ok")
    header, _, line = cli("list").stdout.splitlines()
    assert header.split() == ["index", "source", "rows", "size", "segments", "pending", "health"]
    assert line.split()[:3] + line.split()[4:] == ["ix", "d", "4", "kB", "1", "3", "ok"]


def test_list_installs_nothing(cli, empty_url):
    assert cli("list", "--json", "--url", empty_url) == (0, "[]\n", "")
    assert "sqlir create" in cli("list", "--url", empty_url).stdout


def test_only_the_owner_sees_counts(db, url, cli, make_role, owner):
    db.execute(TABLE_D)
    create_index(url)
    stranger = make_role()
    [shown] = json.loads(cli("list", "--json", "--url", stranger.url).stdout)
    assert [shown[column] for column in ("index", "rows", "segments", "pending")] == ["ix", None, None, None]
    assert f"known only to its owner, {owner}" in cli("list", "--url", stranger.url).stdout
