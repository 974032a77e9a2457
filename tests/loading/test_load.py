"""`sqlir load`, from files to a searchable table."""

import datetime
import json
import sys
from decimal import Decimal

import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet

from sqlir.errors import SqlirError
from sqlir.loading import load

D = "id,body\n1,red fox\n2,red red hen\n3,blue owl sings loudly\n"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


def types(db, table="ix"):
    query = "select attname, format_type(atttypid, null) from pg_attribute where attrelid = %s::regclass and attnum > 0"
    return dict(db.execute(query + " order by attnum", [table]))


def ranking(db, query, options=""):
    return [(key, round(score, 4)) for key, score in db.execute(f"select * from ix.bm25(%s{options})", [query])]


def objects(db):
    return db.execute("select (select count(*) from pg_class), (select count(*) from pg_namespace)").fetchone()


def test_a_loaded_table_is_searchable_and_outlives_its_index(cli, db, write):
    outcome = cli("load", "ix", write("d.csv", D), "--id", "ID")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert "Loaded 3 rows" in outcome.stdout
    assert ranking(db, "red") == [(2, 0.6463), (1, 0.5442)]
    db.execute("delete from ix where id = 3")
    assert ranking(db, "red") == [(2, 0.2373), (1, 0.1986)]
    assert cli("drop", "ix").exit_code == 0
    assert db.execute("select count(*) from ix").fetchone() == (2,)


def test_load_installs_sqlir(cli, empty_url, write):
    assert cli("load", "ix", write("d.csv", D), "--url", empty_url).exit_code == 0


def test_a_type_is_chosen_only_where_it_loses_nothing(engine, db, write):
    columns = {
        "whole": ("bigint", "-5", "9223372036854775807"),
        "huge": ("numeric", "1", "9223372036854775808"),
        "price": ("numeric", "1.50", "0.1000000000000000000000001"),
        "sparse": ("bigint", "", "0"),
        "flag": ("boolean", "true", "false"),
        "day": ("date", "2024-02-29", "0001-01-01"),
        "moment": ("timestamp without time zone", "2024-03-10 02:30:00", "2024-03-10 02:30:00.123456"),
        "zeros": ("text", "7", "007"),
        "phone": ("text", "1", "+49"),
        "minus": ("text", "1", "-0"),
        "gene": ("text", "1", "2E10"),
        "wide": ("text", "1", "１２"),
        "answer": ("text", "no", "t"),
        "no_day": ("text", "2024-02-29", "2023-02-29"),
        "local_day": ("text", "01/02/2024", "02/03/2024"),
        "mixed": ("text", "2024-02-29", "2024-02-29 10:00"),
        "zoned": ("text", "2024-03-10T02:30:00+09:00", "2024-03-10T02:30:00+01:00"),
        "marker": ("text", "\\N", "\\."),
        "empty": ("text", "", ""),
    }
    lines = [list(columns), *([column[row] for column in columns.values()] for row in (1, 2))]
    load(engine, "ix", [write("t.csv", "\n".join(map(",".join, lines)))])
    assert types(db) == {"id": "bigint"} | {name: column[0] for name, column in columns.items()}
    as_text = ", ".join(f"coalesce({name}::text, '')" for name in columns)
    assert list(map(list, db.execute(f"select {as_text} from ix order by id"))) == lines[1:]


def test_the_last_row_can_change_a_type(cli, db, write):
    outcome = cli("load", "ix", write("t.csv", "n,body\n" + "1,fox\n" * 3000 + "n/a,hen\n"))
    assert types(db)["n"] == "text"
    assert "t.csv, line 3002: n stays text because of 'n/a'" in outcome.stderr


def test_decimal_commas_between_semicolons(cli, db, write):
    content = "body;comma;point;unsure;both\nfox;1234,50;0.125;1,234;1,5\nhen;2,125;7;12;1.5\n"
    outcome = cli("load", "ix", write("t.csv", content))
    assert db.execute('select comma, point, unsure, "both" from ix order by id').fetchall() == [
        (Decimal("1234.50"), Decimal("0.125"), "1,234", "1,5"),
        (Decimal("2.125"), 7, "12", "1.5"),
    ]
    assert "line 2: unsure stays text because of '1,234'" in outcome.stderr


def test_json_keeps_its_values(engine, db, write):
    content = (
        '{"_id": "7", "text": "red fox", "metadata": {"n": 0.10000000000000000001}, "n": 1, '
        '"tags": ["a,b", "\\"c\\""]}\n'
        '{"_id": "8", "text": "", "metadata": "odd", "tags": [], "n": 2.5, "ok": true, "at": "2024-01-31T10:00:00Z"}\n'
    )
    load(engine, "ix", [write("t.jsonl", content)], id_column="_id")
    assert db.execute("select _id, text, metadata::text, tags, n, ok, at from ix order by 1").fetchall() == [
        ("7", "red fox", '{"n": 0.10000000000000000001}', ["a,b", '"c"'], 1, None, None),
        ("8", "", '"odd"', [], Decimal("2.5"), True, datetime.datetime(2024, 1, 31, 10, tzinfo=datetime.UTC)),
    ]


def test_default_fields_are_the_columns_of_words(engine, write):
    row = {
        "_id": "fox",
        "title": "Fox",
        "text": "A red fox.",
        "ja": "赤い狐",
        "tags": ["wild life"],
        "url": "https://example.com/fox",
        "sku": "AB-12",
        "kind": "news",
        "year": 2020,
        "metadata": {"by": "some one"},
    }
    plan = load(engine, "ix", [write("t.jsonl", json.dumps(row))], filters=["kind"])
    assert plan.fields == ["title", "text", "ja", "tags"]


@pytest.mark.parametrize(
    ("row", "field"),
    [
        (lambda name: {"type": "Feature", "geometry": {"type": "Point"}, "properties": {"name": name}}, "properties"),
        (lambda name: {"id": "r1", "fields": {"Link": "https://example.com", "Name": name}}, "fields"),
        (lambda name: {"title": "A place", "reviews": [{"stars": 4, "text": name}]}, "reviews"),
        (lambda name: {"sku": "A-1", "metadata": {"name": name}}, "metadata"),
    ],
)
def test_words_in_nested_json_are_found(engine, db, write, row, field):
    plan = load(engine, "ix", [write("t.json", json.dumps({"items": [row("Harbour"), row("Old windmill")]}))])
    assert [name for name in plan.fields if plan.columns[name] == "jsonb"] == [field]
    assert [key for key, _ in ranking(db, "windmill")] == [2]


def test_a_long_file_is_judged_by_all_of_its_rows(cli, db, write):
    """Its strings are only sampled, which must not give its numbers or its first rows more say."""
    rows = ({"title": "red fox" if n % 4 else 1984, "body": "blue owl" if n > 1200 else "A-1"} for n in range(9000))
    outcome = cli("load", "ix", write("t.jsonl", "\n".join(map(json.dumps, rows))))
    assert "stays text" not in outcome.stdout + outcome.stderr
    assert db.execute("select ix.count('fox'), ix.count('owl')").fetchone() == (6750, 7799)


def test_a_late_row_is_kept_whatever_the_rows_before_it_held(engine, db, write):
    early = json.dumps({"body": "fox", "note": "red"}) + "\n"
    late = json.dumps({"body": "hen", "note": {"a": 1}, "new": 2}) + "\n"
    load(engine, "ix", [write("t.jsonl", early * 1501 + late + early)])
    assert db.execute("select note, new, count(*) from ix group by 1, 2 order by 3").fetchall() == [
        ({"a": 1}, 2, 1),
        ("red", None, 1502),
    ]


def test_a_workbook(cli, db, tmp_path):
    day, noon = datetime.datetime(2024, 2, 29), datetime.datetime(2024, 2, 29, 12)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write_column(0, 0, ["About", "Our pets"])
        book.add_worksheet("Blank")
        sheet = book.add_worksheet("Pets")
        sheet.merge_range("B2:D2", "Pets of 2024")
        sheet.write_row("B4", ["ID", "Body", "Code", "Price", "Tame", "Day", "Seen"])
        sheet.write_row("B5", [1, "red\nfox", "007", 0.1 + 0.2, True, day, day])
        sheet.write_row("B7", [123456789012345, "owl", 8, 2, False, None, noon])
    outcome = cli("load", "ix", tmp_path / "t.xlsx", "--id", "id")
    assert "the largest sheet is loaded, Pets; --sheet chooses Cover" in outcome.stderr
    assert "t.xlsx, row 4 is the header" in outcome.stderr
    assert db.execute("select * from ix order by id").fetchall() == [
        (1, "red\nfox", "007", Decimal("0.3"), True, day.date(), day),
        (123456789012345, "owl", "8", 2, False, None, noon),
    ]
    assert cli("load", "cover", tmp_path / "t.xlsx", "--sheet", "Cover").exit_code == 0
    assert db.execute("select about from cover").fetchall() == [("Our pets",)]
    assert "no sheet Dogs: use one of Cover, Blank" in cli("load", "no", tmp_path / "t.xlsx", "--sheet", "Dogs").stderr
    assert "there are no rows" in cli("load", "no", tmp_path / "t.xlsx", "--sheet", "Blank").stderr


def test_a_nul_in_a_workbook_is_located(cli, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column("A1", ["body", "fox", "a\0b"])
    assert "t.xlsx, row 3: PostgreSQL cannot store a NUL" in cli("load", "ix", tmp_path / "t.xlsx").stderr


def test_parquet(cli, db, tmp_path, monkeypatch):
    moment = datetime.datetime(2024, 1, 31, 10, 0, 0, 5)
    row = {"Body": "red fox", "code": "12", "n": 2**62, "x": 0.1, "price": Decimal("1.50"), "ok": True}
    row |= {
        "day": moment.date(),
        "at": moment,
        "utc": moment.replace(tzinfo=datetime.UTC),
        "tags": ["a"],
        "m": {"k": 1},
    }
    parquet.write_table(pyarrow.Table.from_pylist([row, {"x": float("nan")}]), tmp_path / "t.parquet")
    assert cli("load", "ix", tmp_path / "t.parquet").exit_code == 0
    assert db.execute("select * from ix order by id").fetchall() == [
        (1, *(row | {"x": Decimal("0.1")}).values()),
        (2, *[None] * len(row)),
    ]
    instants = pyarrow.array([1_000_001_999], pyarrow.timestamp("ns", "Asia/Tokyo"))
    parquet.write_table(pyarrow.table({"body": ["fox"], "at": instants}), tmp_path / "t.parquet")
    assert cli("load", "zoned", tmp_path / "t.parquet").exit_code == 0
    assert db.execute("select extract(epoch from at) from zoned").fetchone() == (Decimal("1.000001"),)
    parquet.write_table(pyarrow.table({"body": ["a", "b\0"]}), tmp_path / "t.parquet")
    assert "t.parquet, row 2: PostgreSQL cannot store" in cli("load", "nul", tmp_path / "t.parquet").stderr
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install 'sqlir-pg[parquet]'" in cli("load", "other", tmp_path / "t.parquet").stderr


def test_parquet_of_narrow_floats_and_nested_nanoseconds(cli, db, tmp_path):
    events = pyarrow.list_(pyarrow.struct({"at": pyarrow.timestamp("ns", "Asia/Tokyo")}))
    columns = {
        "body": pyarrow.array(["fox"]).dictionary_encode(),
        "x": pyarrow.array([0.1], "float32"),
        "t": pyarrow.array([1999], "time64[ns]"),
        "events": pyarrow.array([[{"at": 1999}]], events),
        "vector": pyarrow.array([[0.1, None]], pyarrow.list_(pyarrow.float32(), 2)),
        "shares": pyarrow.array([{"a": 0.1}], pyarrow.map_(pyarrow.string(), pyarrow.float32())),
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "t.pq")
    assert cli("load", "ix", tmp_path / "t.pq").exit_code == 0
    assert db.execute("select * from ix").fetchall() == [
        (1, "fox", Decimal("0.1"), "00:00:00.000001", [{"at": "1970-01-01T00:00:00.000001Z"}], [0.1, None], {"a": 0.1})
    ]


def test_a_partitioned_data_set_as_spark_leaves_it(cli, db, write, tmp_path):
    columns = {"body": ["fox", "owl"], "year": [2020, 2021], "place": ["New York/NY", None]}
    parquet.write_to_dataset(pyarrow.table(columns), tmp_path, ["year", "place"])
    write("_SUCCESS", "")
    assert cli("load", "ix", tmp_path).exit_code == 0
    assert db.execute("select body, year, place from ix order by 1").fetchall() == [
        *zip(*columns.values(), strict=True)
    ]


def test_a_scope_stop_words_and_computed_filters_reach_the_index(cli, db, write):
    rows = [("a", "red fox", "X"), ("a", "red fox", "Y"), ("b", "red fox", "X")]
    lines = (json.dumps({"Shop": shop, "body": body, "m": {"K": k}, "On (1=yes)": 1}) for shop, body, k in rows)
    options = ["--scope", "Shop", "--stop-word", "red", "--filter", "k=m->>'K'", "--filter", "On (1=yes)"]
    outcome = cli("load", "ix", write("t.jsonl", "\n".join(lines)), "--field", "body", *options)
    assert outcome.stdout.endswith("--scope VALUE\n")
    assert [key for key, _ in ranking(db, "fox", """, scope => 'a', filter => '{"k": "X", "on (1=yes)": 1}'""")] == [1]
    assert db.execute("select distinct term from ix.vocabulary").fetchall() == [("fox",)]


def test_a_field_can_be_an_expression(cli, db, write):
    rows = [{"a=b": "owl", "m": {"Name": "red fox", "note": "hen"}}, {"a=b": "fox", "m": {"Name": "red hen"}}]
    path = write("t.json", json.dumps(rows))
    outcome = cli("load", "ix", path, "--field", "Name:9=m->>'Name'", "--field", "a=b:2")
    assert "fields   a=b, name\n" in outcome.stdout
    assert [[key for key, _ in ranking(db, query)] for query in ("fox", "hen", "name:fox")] == [[1, 2], [2], [1]]
    assert "fields   name\n" in cli("load", "alone", path, "--field", "name=m->>'Name'").stdout
    assert "nope" in cli("load", "wrong", path, "--field", "name=nope").stderr


def test_rows_are_numbered_across_files_and_later_inserts(cli, db, write):
    assert cli("load", "ix", write("a.csv", D), write("b.jsonl", '{"Body": "red kite", "n": 4}')).exit_code == 0
    db.execute("insert into ix (body) values ('kite')")
    assert db.execute("select row_number, id, n from ix where row_number > 2 order by 1").fetchall() == [
        (3, 3, None),
        (4, None, 4),
        (5, None, None),
    ]
    assert [key for key, _ in ranking(db, "kite")] == [5, 4]


def test_weights_filters_and_analyzer_reach_the_index(cli, db, write):
    path = write("t.csv", "Title,Body,Year\nfoxes,a,2019\na,foxes,2020\nfoxes,a,2021\n")
    options = ["--field", "Title", "--field", "BODY:3", "--filter", "year", "--analyzer", "simple"]
    assert cli("load", "ix", path, *options).exit_code == 0
    assert [key for key, _ in ranking(db, "foxes", """, filter => '{"year": {"gte": 2020}}'""")] == [2, 3]
    assert ranking(db, "fox") == []


def test_a_folder(cli, db, write, tmp_path):
    write("fox.txt", "red hen")
    write("b.md", "red fox")
    assert cli("load", "ix", tmp_path, "--id", "path").exit_code == 0
    assert [key for key, _ in ranking(db, "fox")] == ["b.md"]


def test_names_stay_names(cli, db, write):
    name = 'a"; drop table x; --%s :b $1'
    path = write("t.jsonl", json.dumps({name: "red fox", "é" * 40: 1, "": 2, "select": 3}))
    assert cli("load", "My %s: Index", path).exit_code == 0
    assert list(types(db, '"My %s: Index"')) == ["id", name, "é" * 31, "column_3", "select"]
    assert db.execute("""select id from "My %s: Index".bm25('fox')""").fetchall() == [(1,)]


def test_ids_that_are_equal_as_numbers_stay_apart(engine, db, write):
    load(engine, "ix", [write("t.csv", "id,body\n1.1,fox\n1.10,fox\n")], id_column="id")
    assert [key for key, _ in ranking(db, "fox")] == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (D + "2,owl\n", ["--id", "id"], "t.csv, line 5: id '2' is also at "),
        (D + ",owl\n", ["--id", "id"], "t.csv, line 5: the row has no id"),
        (D + "x" * 3000 + ",owl\n", ["--id", "id"], "line 5: id is longer than the limit of 2,000 bytes"),
        (D + '4,"owl\n', [], "t.csv, line 5: a quoted cell"),
        ("body,kg\n,kg\nfox,5\nhen,2\n", [], "t.csv, line 2: the row looks like the units"),
        ("id,body\n", [], "there are no rows in"),
        ("", [], "there are no rows in"),
        ("a,b\n1,2\n", [], "none of the columns a, b holds text"),
        (D, ["--field", "title"], "no column title: use one of id, body"),
        (D, ["--field", ""], "no column : use one of id, body"),
        (D, ["--field", "body:-1"], "the weight of body is -1"),
        (D, ["--analyzer", "klingon"], "klingon"),
        (D, ["--encoding", "klingon"], "there is no encoding klingon"),
        (D, ["--encoding", "hex"], "there is no encoding hex"),
        (D, ["--format", "xml"], "the format is xml"),
        (D, ["--delimiter", "ab"], "must be one character"),
        (D, ["--nouns"], "add --segmenter"),
        (D, ["missing.csv"], "missing.csv does not exist"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_failed_load_says_why_and_changes_nothing(cli, db, write, content, options, message):
    before = objects(db)
    outcome = cli("load", "ix", write("t.csv", content), *options)
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1)
    assert message in outcome.stderr
    assert objects(db) == before


def test_nothing_is_overwritten(cli, db, write):
    db.execute("create table ix as select 1 as precious; create schema taken")
    path = write("d.csv", D)
    assert "the table ix exists" in cli("load", "ix", path).stderr
    assert 'the schema name "taken" is in use' in cli("load", "taken", path).stderr
    assert cli("load", "ix", path, "--table", "other").exit_code == 0
    assert 'the index "ix" exists' in cli("load", "ix", path, "--table", "third").stderr
    assert db.execute("select * from ix").fetchall() == [(1,)]


def test_an_engine_in_autocommit_keeps_nothing_of_a_failed_load(engine, db, write):
    before, engine = objects(db), engine.execution_options(isolation_level="AUTOCOMMIT")
    with pytest.raises(SqlirError, match="is also at"):
        load(engine, "ix", [write("d.csv", D + "1,owl")], id_column="id")
    assert objects(db) == before
    assert load(engine, "ix", [write("d.csv", D)]).rows == 3


def test_a_file_that_grows_meanwhile_is_refused(engine, db, write):
    path = write("d.csv", D + "4,fox\n" * 1000)

    def grow(stage, done, total):
        if (stage, done) == ("reading", 1000):
            with path.open("a") as file:
                file.write("4,late\n")

    with pytest.raises(SqlirError, match="changed while"):
        load(engine, "ix", [path], progress=grow)
    assert db.execute("select to_regclass('ix')").fetchone() == (None,)


def test_a_file_without_a_header_keeps_its_first_row(cli, db, write):
    path = write("d.csv", "red fox,quick animal\nblue whale,large animal\n")
    outcome = cli("load", "ix", path)
    assert outcome.exit_code == 1, outcome.stdout + outcome.stderr
    assert "d.csv, line 1: 'red fox' looks like data" in outcome.stderr
    assert "--columns" in outcome.stderr
    assert cli("load", "ix", path, "--columns", "name,about").exit_code == 0
    assert db.execute("select name from ix order by id").fetchall() == [("red fox",), ("blue whale",)]
