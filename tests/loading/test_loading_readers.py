"""Files as people save them give the rows of a clean one, or a message with file, line and cause."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import random
import tempfile
import tracemalloc
import zipfile
from decimal import Decimal
from unittest.mock import ANY

import pytest

from sqlir.errors import SqlirError
from sqlir.files import json_records, records
from sqlir.files.records import FileOptions, Reading
from sqlir.loading.sources import read_paths
from sqlir.loading.table import spool_records

CSV = 'id,title,body\n1,Café,"A storm, from the sun"\n2,Fox,"Say ""hi""\ntwice"\n'
ROWS = [
    {"id": "1", "title": "Café", "body": "A storm, from the sun"},
    {"id": "2", "title": "Fox", "body": 'Say "hi"\ntwice'},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def written(delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows([ROWS[0], *map(dict.values, ROWS)])
    return text.getvalue()


@pytest.fixture
def source(tmp_path):
    def source(name, content, expected=(), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_paths([tmp_path / name], Reading(FileOptions(**options), expected))

    return source


def rows(source):
    return [record.values for record in source]


SAME_ROWS = {
    "clean.csv": CSV,
    "bom.csv": "\ufeff" + CSV,
    "utf-16.csv": CSV.encode("utf-16"),
    "utf-16-be.csv": ("\ufeff" + CSV).encode("utf-16-be"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "UPPER.CSV": CSV.replace("id,title,body", "ID ,Title, BODY"),
    "semicolons.csv": written(";"),
    "pipes.csv": written("|"),
    "tabs.csv": written("\t"),
    "tabs.tsv": written("\t"),
    "all-quoted.csv": written(quoting=csv.QUOTE_ALL),
    "spaces.csv": CSV.replace("1,Café,", "1, Café , "),
    "empty-rows.csv": "\n" + CSV.replace("2,Fox", ",,\n  \n2,Fox") + ",,\n\n",
    "trailing-separator.csv": written(end=",\n"),
    "trailing-separator-below.csv": written(end=",\n").replace("body,", "body"),
    "every-column-of-a-sheet.csv": written(end="," * 16_381 + "\n"),
    "sep.csv": "sep=;\n" + written(";"),
    "title.csv": "Storms of 2024\n" + CSV,
    "one-word-title.csv": "Storms\n" + CSV,
    "padded-title.csv": "Storms,,\n,,\n" + CSV,
    "title-with-comma.csv": "Storms, 2024\n\n" + CSV,
    "title-with-comma-above-semicolons.csv": "Storms, 2024\n" + written(";"),
    "details.csv": "# Exported: today\n# By: me\n# From: there\n# For: you\n" + CSV,
    "padded-details.csv": "Report,Storms,\nBy,Ann,\n,,\n" + CSV,
    "labelled-details.csv": "Storms,,\nBy: Ann,,\n" + CSV,
    "commas.txt": CSV,
    "semicolons.dat": written(";", quoting=csv.QUOTE_ALL),
    "excel.txt": written("\t", "\r\n"),
    "excel-unicode.txt": ("Storms\t\t\r\n" + written("\t", "\r\n")).encode("utf-16"),
    "zipped.csv.bz2": bz2.compress(CSV.encode()),
    "zipped.jsonl.xz": lzma.compress(JSONL.encode()),
    "trec.sgml": "<DOC>\n<DOCNO></DOCNO><ID>1</ID><TITLE>Caf&eacute;</TITLE>"
    "<BODY>\n<P>A storm, from the sun</P></BODY></DOC>"
    '<doc id="2" title="Fox">\n<body>Say "hi"<br>twice</body>\n</doc>\n',
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "clean.jsonl": JSONL,
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "upper.ndjson": JSONL.replace('"title"', '"Title"', 1),
    "lines.json": JSONL,
    "array.jsonl": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "trailing-comma.json": json.dumps(ROWS)[:-1] + ",]",
    "wrapped.json": json.dumps({"count": 2, "data": ROWS}),
    "zipped.json.GZ": gzip.compress(json.dumps(ROWS).encode()),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_same_rows(source, name):
    assert rows(source(name, SAME_ROWS[name])) == ROWS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV.encode("cp1252"), {"encoding": "cp1252", "format": "csv"}),
        (written("\t").encode("utf-16"), {"encoding": "utf-16", "format": "tsv"}),
        (written("^"), {"delimiter": "^"}),
        ("a,b,c\n" + CSV, {"header_line": 2}),
        (CSV.partition("\n")[2], {"columns": ["id", "title", "body"]}),
        ("Made,by,me\n" + CSV, {"format": "csv", "expected": ["title"]}),
    ],
)
def test_options_settle_what_a_file_does_not_tell(source, content, options):
    assert rows(source("export.txt", content, **options)) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("one.csv", 'Text\na; b\n"c, d"\ne\nf\n', [{"text": "a; b"}, {"text": "c, d"}, {"text": "e"}, {"text": "f"}]),
        ("pandas.csv", ",text\n0,a\n", [{"column_1": "0", "text": "a"}]),
        ("twice.csv", "a,A,a_2,xmin\nw,x,y,z\n", [{"a": "w", "a_3": "x", "a_2": "y", "xmin_": "z"}]),
        ("indent.csv", 'a,b\n"  x ", y \n', [{"a": "  x ", "b": "y"}]),
        ("raw.tsv", 'a\tb\n1\t"Hi\n2\tsize 12"\n', [{"a": "1", "b": '"Hi'}, {"a": "2", "b": 'size 12"'}]),
        ("ditto.tsv", 'a\tb\tc\nx\t"\t"\n', [{"a": "x", "b": '"', "c": '"'}]),
        ("indented.txt", "\tOne\n\tTwo\n", [{"path": ANY, "text": "\tOne\n\tTwo\n"}]),
        ("letter.txt", "Hi\na\tb\nc\td\nBye\n", [{"path": ANY, "text": "Hi\na\tb\nc\td\nBye\n"}]),
        ("poem.txt", "Hi, Ann\nBye, Ann\n", [{"path": ANY, "text": "Hi, Ann\nBye, Ann\n"}]),
        ("page.xml", "<doc><p>Hi</p></doc>", [{"path": ANY, "text": "<doc><p>Hi</p></doc>"}]),
        (
            "news",
            "<DOC>\n<DOCNO> A-1 </DOCNO>\n<TEXT>\nR&D &notes 1 < 2\n</TEXT>\n<TEXT>more</TEXT>\n</DOC>\n",
            [{"docno": "A-1", "text": "R&D &notes 1 < 2\nmore"}],
        ),
        (
            "papers.all",
            ".I 1\n.T\nOwls\n.A\nAnn\n.A\nBob\n.W\n.NET owls\n.I 2\n.W\nHens\n",
            [{"id": "1", "title": "Owls", "authors": "Ann\nBob", "text": ".NET owls"}, {"id": "2", "text": "Hens"}],
        ),
        ("topical.trec", "<DOC><TOPIC>Owls</TOPIC></DOC>", [{"topic": "Owls"}]),
        ("inches.csv", 'a,b,c\n12" ,x ," ""y"" "\n', [{"a": '12"', "b": "x", "c": ' "y" '}]),
        ("gaps.tsv", "a\tb\tc\n\t\tz\n", [{"a": None, "b": None, "c": "z"}]),
        (
            "digits.jsonl",
            '{"a": 0.10000000000000000001, "b": NaN}',
            [{"a": Decimal("0.10000000000000000001"), "b": None}],
        ),
        ("one.jsonl", '{"a": "x", "b": [{"c": "y"}]}', [{"a": "x", "b": [{"c": "y"}]}]),
    ],
)
def test_particular_files(source, name, content, expected):
    assert rows(source(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "3,Owl,a, b\n", "a.csv, line 5: the row has 4 cells for 3 columns"),
        ("a.csv", CSV + "Total,,12\n\n", "a.csv, line 5: the last row looks like totals"),
        ("a.csv", CSV + "3,Owl\n", "a.csv, line 5: the row has only 2 of the 3"),
        ("a.csv", CSV + '3,Owl,"open\n4,Hen,x\n', "a.csv, line 5: a quoted cell does not end"),
        ("a.csv", "text\nred, fox\nblue, owl\n", "a.csv, line 2: the row has 2 cells for 1 columns"),
        ("a.csv", "who,what,,,\nAnn,a,b,c,d\nBob,e,f,g,h\n", "line 1: this may be the header, or .*line 2"),
        ("a.csv", "who,what,,\nAnn,a,,\n,,,\nBob,b,c,d\nCy,e,f,g\n", "line 1: this may be the header, or .*line 4"),
        ("a.csv", "Text\nred, fox\nblue, owl\n", "line 1: this may be the header, or .*line 2"),
        ("a.csv", "who,2024,,,\nAnn,a,,,\nBob,e,f,g,h\nCy,i,,,\n", "line 1: '2024' looks like data"),
        ("a.trec", "<DOC><DOCNO>1</DOCNO>\n<DOC>\n</DOC>", "line 1: this document is not closed"),
        ("a.trec", "<DOC><DOCNO>1</DOCNO></DOC>\n<DOCNO>2</DOCNO></DOC>", "line 1: this document is not closed once"),
        ("a.csv.bz2", bz2.compress(CSV.encode())[:-9], "cannot be read"),
        ("a.zip", "PK", "a.zip cannot be read"),
        ("a.xlsx", "PK", "a.xlsx cannot be read as a workbook"),
        ("a.json", '{"id": [1, 2], "text": ["fox", "owl"]}', "unclear what its rows are"),
        ("a.csv", CSV + CSV, "line 5: the row repeats the header"),
        ("a.parquet", "PAR1", "a.parquet cannot be read as Parquet"),
        ("a.tsv", "1\tred fox\n2\tblue owl\n", "a.tsv, line 1: '1' looks like data.*--columns"),
        ("a.tsv", "MED-9\tred fox\nMED-10\tblue owl\n", "a.tsv, line 1: 'MED-9' looks like data.*--columns"),
        ("a.csv", CSV.encode("cp1252"), "a.csv, line 2: this is not utf-8.*--encoding"),
        ("a.csv", CSV + "3,a\0,b\n", "a.csv, line 5: .*NUL"),
        ("a.csv", ",".join(f"c{n}" for n in range(1001)), "line 1: .*limit is 1,000"),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "cannot be read .*check that it is whole"),
        ("a.csv", ",".join("a" * 20_000), "line 1: .*limit is 1,000"),
        ("a.csv.gz", CSV, "cannot be read .*check that it is whole"),
        ("a.docx", "PK", "save it as CSV"),
        ("a.jsonl", JSONL + '{"id": 3, oops}\n', "a.jsonl, line 3: this is not valid JSON"),
        ("a.jsonl", '{"id": 3\n' + JSONL, "a.jsonl, line 2: .* starts on line 1"),
        ("a.jsonl", JSONL + "[1]\n", "a.jsonl, line 3: '1' is not an object"),
        ("a.jsonl", JSONL + '{"a": 1, "a": 2}', "line 3: .* key 'a' twice"),
        ("a.jsonl", JSONL + '{"a": ["\\u0000"]}', "line 3: PostgreSQL cannot store"),
        ("a.jsonl", JSONL + '{"a": "\\ud83d"}', "line 3: PostgreSQL cannot store"),
        ("a.jsonl", '{"a": 1e99999999999999999999}', "line 1: .*exponent"),
        ("a.jsonl", '{"a":' + "[" * 300 + "]" * 300 + "}", "line 1: .*limit of 200"),
        ("a.jsonl", '{"a":' + "[" * 100_000, "line 1: .*limit of 200"),
        ("a.json", json.dumps(ROWS, indent=1)[:-2], "a.json, line 11: the file ends inside its array"),
        ("a.json", '{"d1": {"a": 1}, "d2": {"a": 2}}', "unclear what its rows are"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_refusals(source, name, content, message):
    with pytest.raises(SqlirError, match=message):
        rows(source(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "a\n" + "x" * 200), ("a.csv", 'a\n"' + "x\n" * 200), ("a.json", '\n{"a": "' + "x" * 200)],
)
def test_a_record_past_the_limit_is_refused(source, monkeypatch, name, content):
    monkeypatch.setattr(records, "MAX_RECORD_CHARACTERS", 100)
    with pytest.raises(SqlirError, match=r"line 2: .* limit of 100"):
        rows(source(name, content))


@pytest.mark.parametrize(
    ("title", "header"),
    [("", ["Pet", "Remark"]), ("", ["Pet:", "Remark:"]), ("Our pets\n\n", ["#", "Pet"]), ("", ["Remark on the pet"])],
)
def test_stray_cells_under_unnamed_columns_lose_no_row(source, header, title):
    for count, stray, strays in itertools.product((3, 50), (0, 1, -1), (1, 2, 5)):
        table = [[f"pet {letter}" for letter in "ab"[: len(header)]] + [""] * strays for _ in range(count)]
        table[stray][len(header) :] = ["and more"] * strays
        content = title + "".join(",".join(row) + "\n" for row in [header + [""] * strays, *table])
        assert [list(row.values()) for row in rows(source("a.csv", content))] == [
            list(filter(None, row)) for row in table
        ]


@pytest.mark.parametrize(
    "content",
    [
        "red fox,quick animal\nblue whale,large animal\n",
        "fox;quick animal\nwhale;very large animal\nowl;\n",
        "red fox\t\nblue whale\t\n",
        "fox,mammal\nowl,bird\nwhale,mammal\n",
        "Pride and Prejudice\nMoby Dick\nDune\n",
        "Who is there?\nWhat time is it?\n",
        "Cáo đỏ,Rất nhanh\nCá voi xanh,Rất lớn\n",
        "狐,動物\n鯨,動物\n",
    ],
)
def test_a_first_row_like_the_others_is_no_header(source, content):
    with pytest.raises(SqlirError, match=r"line 1: .* looks like data.*--header-line.*--columns"):
        rows(source("a.csv", content))
    assert len(rows(source("a.csv", content, columns=["a", ""]))) == content.count("\n")
    assert len(rows(source("a.csv", content, header_line=1))) == content.count("\n") - 1


@pytest.mark.parametrize(
    "content",
    [
        "title,body\nfox,animal\n",
        "title,body\nred fox,quick animal\n",
        "Product Name,Unit Price\nBlue Chair,12\n",
        "Product Name,Unit Price\nBlue Chair,12 Euros\n",
        "Product Name,Product Description\nBlue Chair,Made of oak\n",
        "First Name,Last Name\nAnn,Lee\n",
        "name,home town\nAnn Lee,New York\n",
        "review text\nit broke after a week\n",
        "Tiêu đề,Nội dung\nCáo đỏ,Nó chạy nhanh.\n",
        "題名,本文\n赤い狐,速い動物\n",
    ],
)
def test_ordinary_headers_need_no_option(source, content):
    names, cells = csv.reader(io.StringIO(content))
    assert rows(source("a.csv", content)) == [dict(zip(map(str.lower, names), cells, strict=True))]


def test_naming_a_column_settles_the_header(source):
    assert rows(source("a.csv", "Book Title\nMoby Dick\n", ["book title"])) == [{"book title": "Moby Dick"}]


@pytest.mark.parametrize(("content", "count"), [("fox,quick\nowl,wise\n", 1), ("Dune\nMoby Dick\n", 1), (CSV, 0)])
def test_a_header_that_nothing_proves_gets_a_note(tmp_path, content, count):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    notes = []
    rows(read_paths([tmp_path / "a.csv"], Reading(note=notes.append)))
    assert ["line 1 is taken as the header" in note and "--columns" in note for note in notes] == [True] * count


def test_a_long_cell_does_not_decide_the_delimiter(source):
    program = "a = 1;\n" * 200_000
    assert rows(source("a.csv", f'id,code,n\n1,"{program}",2\n')) == [{"id": "1", "code": program, "n": "2"}]


def test_json_does_not_depend_on_where_blocks_end(source, monkeypatch):
    expected = [{"a": "😀\\u0000", "b": [True, None, Decimal("-1.5E+3")], "c": {"d": "x" * 50}}] * 3
    content = (
        "["
        + ",\n".join([r'{"a": "\ud83d\ude00\\u0000", "b": [true, null, -1.5e3], "c": {"d": "' + "x" * 50 + '"}}'] * 3)
        + "]"
    )
    for size in range(1, 130):
        monkeypatch.setattr(json_records, "BLOCK_CHARACTERS", size)
        found = list(source("a.json", content))
        assert [record.values for record in found] == expected
        assert [record.place.line for record in found] == [1, 2, 3]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_whatever_a_csv_writer_writes_is_read_back(source, delimiter):
    dice = random.Random(delimiter)
    for _ in range(150):
        header = [f"c{position}" for position in range(dice.randrange(2, 6))]
        table = [
            [
                "".join(dice.choices(["a", "b c", ",", ";", "|", '"', "x\ny", "é"], k=dice.randrange(1, 5)))
                for _ in header
            ]
            for _ in range(dice.randrange(1, 8))
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([header, *table])
        assert rows(source("a.csv", text.getvalue())) == [dict(zip(header, row, strict=True)) for row in table]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_memory_does_not_grow_with_the_file(source, name):
    text = "some words " * 1000
    large = source(name, "a\n" + f"{text}\n" * 2000 if name == "a.csv" else json.dumps([{"a": text}] * 2000))
    tracemalloc.start()
    with tempfile.TemporaryFile() as spool:
        survey = spool_records(large, spool, lambda *_: None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert survey.rows == 2000
    assert peak < 8_000_000  # The file has 22 MB.


def test_a_folder_gives_a_row_for_each_text_file(tmp_path):
    folder = tmp_path / "notes"
    (folder / "deep").mkdir(parents=True)
    (folder / "b.md").write_bytes(b"\xef\xbb\xbfred\r\nfox")
    (folder / "deep" / "a.txt.gz").write_bytes(gzip.compress(b"owl"))
    (folder / "README").write_text("")
    for name in (".hidden", "~$open.txt", "_SUCCESS"):
        (folder / name).write_text("no")
    (folder / "photo.JPG").write_bytes(b"\xff\xd8\0")
    (tmp_path / "secret.txt").write_text("no")
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    (folder / "loop").symlink_to(tmp_path)
    notes = []
    assert [record.values for record in read_paths([folder], Reading(note=notes.append))] == [
        {"path": "README", "text": ""},
        {"path": "b.md", "text": "red\nfox"},
        {"path": "deep/a.txt.gz", "text": "owl"},
    ]
    assert "(3, such as" in notes[0]


def test_a_folder_of_tables_needs_a_format(tmp_path):
    (tmp_path / "a.jsonl").write_text(JSONL, encoding="utf-8")
    with pytest.raises(SqlirError, match=r"holds jsonl files: name those.*--format"):
        rows(read_paths([tmp_path], Reading()))
    assert rows(read_paths([tmp_path], Reading(FileOptions(format="jsonl")))) == ROWS


def test_a_folder_of_a_test_collection(tmp_path):
    (tmp_path / "README").write_text("Two files")
    for name in "ab":
        (tmp_path / name).write_text(f"<DOC><DOCNO>{name}</DOCNO>owl</DOC>")
    assert rows(read_paths([tmp_path], Reading())) == [{"docno": name, "text": "owl"} for name in "ab"]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_an_archive_of_tables_or_of_notes(source):
    tables = {"set/a.csv": CSV, "set/b.csv": CSV, "set/ReadMe.txt": "Hi", "__MACOSX/set/._a.csv": "\0"}
    assert rows(source("a.zip", zipped(tables))) == ROWS * 2
    assert rows(source("a.zip", zipped({"export.txt": written("\t")}))) == ROWS
    notes = {"b/c.md": "owl", "a.txt": "hen", "d.png": "\0"}
    assert rows(source("a.zip", zipped(notes))) == [{"path": "a.txt", "text": "hen"}, {"path": "b/c.md", "text": "owl"}]


def test_an_archive_of_several_formats_needs_a_choice(source, tmp_path):
    content = zipped({"a.jsonl": JSONL, "qrels/b.tsv": "a\tb\nc\td\n"})
    with pytest.raises(SqlirError, match=r"holds jsonl and tsv files: .* such as .*a.zip/a.jsonl"):
        rows(source("a.zip", content))
    assert rows(source("a.zip", content, format="jsonl")) == ROWS
    assert rows(read_paths([tmp_path / "a.zip/qrels/b.tsv"], Reading())) == [{"a": "c", "b": "d"}]
    with pytest.raises(SqlirError, match=r"a.zip/c.csv does not exist"):
        rows(read_paths([tmp_path / "a.zip/c.csv"], Reading()))
