import csv
import datetime
import io
import json
import uuid
from decimal import Decimal

import pytest
from rich.text import Text

from sqlir.cli.output import print_rows
from sqlir.errors import SqlirError

ESCAPES = "\x1b[2J \x9b2J \x07 \u202e"


@pytest.fixture
def printed(capsys):
    def printed(columns, rows, **options):
        print_rows(columns, rows, **options)
        return capsys.readouterr().out

    return printed


def test_table_aligns_numbers_and_keeps_a_row_on_one_line_in_a_pipe(printed):
    lines = printed(["id", "score", "text"], [(7, 0.64631, "a\nb " * 50), (10, 1e-7, None)]).splitlines()
    assert lines[2:] == [" 7      0.6463   " + " ".join(["a b"] * 50), "10   1.000e-07"]


def test_table_reads_no_markup(printed):
    text = "[bold]x[/red] :smile:"
    assert printed([text], [(text,)], title=text).count(text) == 3


def test_table_keeps_the_styles_of_rich_text(printed, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\ufffd \x1b[1mfox\x1b[0m" in printed(["text"], [(Text.assemble("\x1b ", ("fox", "bold")),)])


@pytest.mark.parametrize("options", [{}, {"as_csv": True}, {"as_json": True}])
def test_no_control_character_reaches_the_terminal(printed, options):
    output = printed([ESCAPES], [(ESCAPES,), (Text(ESCAPES),), ([ESCAPES],), ("a\rb",)], title=ESCAPES, **options)
    assert not set(output) & set("\x1b\x9b\x07\u202e\r")


def test_json_gives_values_back_exactly(printed):
    key = uuid.UUID(int=1)
    cases = [
        (ESCAPES, ESCAPES),
        (Text("fox", "bold"), "fox"),
        (key, str(key)),
        (datetime.datetime(2020, 1, 2, 3, 4), "2020-01-02T03:04:00"),
        (b"\x01", "\\x01"),
        (Decimal("12345678901234567890"), 12345678901234567890),
        (Decimal("0.10"), 0.1),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        (float("-inf"), "-inf"),
        ({"a": (None, True)}, {"a": [None, True]}),
    ]
    output = printed(["value"], [(value,) for value, _ in cases], as_json=True)
    assert json.loads(output) == [{"value": expected} for _, expected in cases]
    assert json.loads(printed(["value"], [], as_json=True)) == []


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((text, "'" + text) for text in ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "  =1", "-"]),
        ("\r=1", "'\n'=1"),
        ("x;=1+1", "x;'=1+1"),
        ("a; b;-7", "a; b;-7"),
        (-1.5e-07, "-1.5e-07"),
        (Decimal("-2.50"), "-2.50"),
        ("-7", "-7"),
        ('a,"b"\nc', 'a,"b"\nc'),
    ],
)
def test_csv_holds_no_formula_and_keeps_numbers(printed, value, cell):
    output = printed(["=name"], [(value,)], as_csv=True)
    assert list(csv.reader(io.StringIO(output))) == [["'=name"], [cell]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("value", ["x;=1+1", "x;=1+1;y", "x\t@A1\t", 'x;"=1+1";', "x\n=1+1;", "x,=1+1", "x; +A1"])
def test_csv_holds_no_formula_whatever_a_spreadsheet_splits_it_at(printed, value, separator):
    output = printed(["a", "b"], [(value, 1), (1, value)], as_csv=True)
    cells = [cell for row in csv.reader(io.StringIO(output), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+@"))]


def test_json_and_csv_together_are_refused():
    with pytest.raises(SqlirError, match="give one"):
        print_rows([], [], as_json=True, as_csv=True)
