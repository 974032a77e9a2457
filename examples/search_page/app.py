"""The pages."""

from typing import Any

import flask
import search
import sqlalchemy as sa
from flask import g, request
from flask.typing import ResponseReturnValue
from models import Entry
from sqlalchemy.orm import Session

from sqlir.database import error_message, sqlstate

PAST_A_LIMIT = "54000"
SAMPLE_QUERIES = [
    "parse arguments",
    "ordered dict",
    '"temporary file" -directory',
    "compress*",
    "folder",
    "sokcet timeout",
    "ordered dict",
]

pages = flask.Blueprint("pages", __name__)


def create_app(engine: sa.Engine) -> flask.Flask:
    app = flask.Flask(__name__)
    app.register_blueprint(pages)
    # One snapshot for a request, so that its counts agree with its hits while others write.
    reader = engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @app.before_request
    def open_session() -> None:
        g.session = Session(reader)

    @app.teardown_request
    def close_session(error: BaseException | None) -> None:
        g.session.close()

    return app


@pages.get("/")
def results() -> str:
    query = _argument("q")
    if not query.strip():
        return flask.render_template("start.html", samples=SAMPLE_QUERIES)
    chosen = _chosen()
    found = search.search(g.session, query, chosen, request.args.get("page", 1, type=int))

    def link(**changes: Any) -> str:
        return flask.url_for(".results", **{"q": query, **chosen, **changes})

    return flask.render_template("results.html", query=query, chosen=chosen, results=found, link=link)


@pages.get("/suggest")
def suggest() -> ResponseReturnValue:
    typed, chosen = _argument("q"), _chosen()
    completions, previews = search.completions(g.session, typed, chosen), search.previews(g.session, typed, chosen)
    words = [(text, "", flask.url_for(".results", q=text, **chosen)) for text in completions]
    rows = [(each.name, each.kind, flask.url_for(".entry", id=each.id)) for each in previews]
    return [{"text": text, "note": note, "url": url} for text, note, url in words + rows]


@pages.get("/entries/<int(max=2147483647):id>")
def entry(id: int) -> str:
    found = g.session.get(Entry, id) or flask.abort(404)
    return flask.render_template("entry.html", entry=found, related=search.related(g.session, found))


@pages.errorhandler(sa.exc.DBAPIError)
def refused(error: sa.exc.DBAPIError) -> ResponseReturnValue:
    """Nothing that a visitor types is a syntax error, but it can be too long or nested too deeply."""
    if sqlstate(error) != PAST_A_LIMIT:
        raise error
    return flask.render_template("refused.html", query=_argument("q"), reason=error_message(error)), 400


@pages.app_errorhandler(404)
def not_found(error: Exception) -> ResponseReturnValue:
    return flask.render_template("not_found.html"), 404


def _chosen() -> dict[str, Any]:
    return {name: value for name in search.FACETS if (value := _argument(name))}


def _argument(name: str) -> str:
    """PostgreSQL's text has no NUL."""
    return request.args.get(name, "").replace("\0", " ")
