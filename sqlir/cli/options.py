"""Options that several commands take: `url: UrlOption = None`, `as_json: JsonOption = False`."""

import json
from typing import Annotated

import typer


def _refuse_constant(name: str) -> None:
    raise ValueError(f'write {name} as "{name}"')


def check_json(given: str | None) -> str | None:
    """The callback of an option that holds JSON. The server's error would not say which option is wrong."""
    try:
        json.loads("null" if given is None else given, parse_constant=_refuse_constant)
    except ValueError as error:
        raise typer.BadParameter(f"it must be JSON ({error})") from None
    return given


UrlOption = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", help="A libpq or SQLAlchemy URL. Default: SQLIR_URL, else the embedded server."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print a JSON list of objects.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")]
SqlOption = Annotated[bool, typer.Option("--sql", help="Print the SQL script and change nothing.")]
IndexArgument = Annotated[str, typer.Argument(metavar="INDEX", help="The index's name.")]
ScopeOption = Annotated[str | None, typer.Option(metavar="VALUE", help="The scope, for an index that has one.")]
KeyArgument = Annotated[str, typer.Argument(help="The row's key. Write several columns like (7,draft).")]
TopOption = Annotated[int, typer.Option(help="How many rows.")]
FilterOption = Annotated[
    str | None, typer.Option(metavar="JSON", callback=check_json, help='Such as {"year": {"gte": 2020}}.')
]
BoostOption = Annotated[
    str | None,
    typer.Option(metavar="JSON", callback=check_json, help='Such as {"stars": {"weight": 2, "pivot": 100}}.'),
]
CollapseOption = Annotated[str | None, typer.Option(metavar="COL", help="Keep the best row for each value.")]
HtmlOption = Annotated[
    list[str] | None, typer.Option("--html", metavar="FIELD", help="A field of HTML: only its visible text counts.")
]
RelatedOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME[:WEIGHT]=PATH", help="A field from a related table: authors.name, or book_genres/genres.label."
    ),
]
LanguageColumnOption = Annotated[
    str | None, typer.Option(metavar="COL", help="A column with each row's language, such as de or german.")
]

# The context settings of a command that takes a query, which may begin with a minus, and so with -h.
TAKES_QUERY = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
