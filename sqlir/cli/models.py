"""Commands for retrieval models of the user's own."""

import importlib
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer

from sqlir.cli.options import IndexArgument, JsonOption, SqlOption, UrlOption
from sqlir.cli.output import print_rows, printable
from sqlir.errors import SqlirError
from sqlir.models import MODELS, Model

app = typer.Typer()
commands = typer.Typer(help="Add, list and remove retrieval models of your own.", no_args_is_help=False)
app.add_typer(commands, name="model")


def load_models(source: str) -> list[type[Model]]:
    """The named class of a file or module, or else every model that it defines."""
    place, _, class_name = source.rpartition(":") if source.rpartition(":")[2].isidentifier() else ("", "", "")
    if not place:
        place, class_name = source, ""
    try:
        if place.endswith(".py") or Path(place).is_file():
            members = runpy.run_path(place)
        else:
            sys.path.append(str(Path.cwd()))
            members = vars(importlib.import_module(place))
    except Exception as error:
        raise SqlirError(
            f"{place} cannot be loaded ({type(error).__name__}: {error}): name a Python file or module that runs"
        ) from None
    models = {name: each for name, each in members.items() if isinstance(each, type) and issubclass(each, Model)}
    if class_name:
        found = [models[class_name]] if class_name in models else []
    else:
        found = [each for each in models.values() if each.__module__ == members["__name__"] and "name" in vars(each)]
    if not found:
        raise SqlirError(
            f"{place} has no model {class_name}".rstrip() + ": define a subclass of sqlir.Model with a name"
        )
    return found


@commands.command()
def add(
    index: IndexArgument,
    source: Annotated[str, typer.Argument(metavar="FILE[:CLASS]", help="A Python file or module, which is run.")],
    sql: SqlOption = False,
    url: UrlOption = None,
) -> None:
    """Make a model a function of an index, in place of any that has its name."""
    from sqlir import compiler, lifecycle
    from sqlir.database import catalog, connect

    models = load_models(source)
    with connect(url).begin() as connection:
        if sql:
            definition = catalog.read_definition(connection, index)
            script = "\n".join(compiler.model_script(definition, model) for model in models)
            sys.stdout.write(compiler.as_one_statement(script))
            return
        for model in models:
            lifecycle.add_model(connection, index, model)
    for model in models:
        print(printable(f"Added the model {model.name} to {index}."))


@commands.command("list")
def list_models(index: IndexArgument, as_json: JsonOption = False, url: UrlOption = None) -> None:
    """Show an index's models, with their parameters' defaults."""
    from sqlir import lifecycle
    from sqlir.database import connect

    with connect(url).connect() as connection:
        own = lifecycle.own_models(connection, index)
    rows = [
        [model.name, model in own, {name: p.default for name, p in model.parameters().items()}, model.summary()]
        for model in [*MODELS.values(), *own]
    ]
    print_rows(["model", "own", "parameters", "summary"], rows, as_json=as_json)


@commands.command()
def drop(index: IndexArgument, name: str, url: UrlOption = None) -> None:
    """Remove a model of your own from an index."""
    from sqlir import lifecycle
    from sqlir.database import connect

    with connect(url).begin() as connection:
        lifecycle.drop_model(connection, index, name)
    print(printable(f"Dropped the model {name} from {index}."))
