"""A use of every function and relation of an index, from the catalog, so that a new one is covered once it exists."""

import itertools

import psycopg
from operating import session

from sqlir.compiler.runtime import RUNTIME

BY_NAME = {
    "query": ["'red fox secret'", "'red* secre* -owl'", "'\"red secret\" OR secrat~1 OR NOT hen'"],
    "prefix": ["'red'", "'sec'"],
    "key": ["1", "8"],
    "by": ["'kind'"],
    "group_by": ["'kind'"],
    "order_by": ["'id'"],
    "label": ["'is_good'"],
    "first": ["'{1,2}'"],
    "second": ["'{2,3}'"],
    "syntax": ["'web'"],
    "operator": ["'or'"],
    "kind": ["'prefix'"],
    "scope": ["'a'", "'b'"],
    "the_scope": ["'a'", "'b'"],
}
BY_TYPE = {
    "text": ["'red'", "'secret'"],
    "text[]": ["'{red,secret}'"],
    "boolean": ["true"],
    "integer": ["1", "2"],
    "bigint": ["5"],
    "double precision": ["0.5"],
    "integer[]": ["'{1,2}'"],
    "bigint[]": ["array[1 << 24, (1 << 24) + 1, (1 << 24) + 2, (1 << 24) + 3, 8]"],
    "double precision[]": ["'{1,1,1,1,1}'"],
    "regclass": ["'d'"],
    "uuid": ["'00000000-0000-0000-0000-000000000000'"],
}
FUNCTIONS = """
    select p.oid::regproc::text, p.proname !~ '^_', array(
      select array[coalesce(a.name, ''), format_type(a.type, null), (a.n > p.pronargs - p.pronargdefaults)::text]
      from unnest(p.proargtypes::oid[], p.proargnames[:p.pronargs]) with ordinality a (type, name, n))
    from pg_proc p where p.pronamespace = %s::regnamespace
"""
RELATIONS = "select oid::regclass::text from pg_class where relnamespace = %s::regnamespace and relkind in ('r', 'v')"


def every_use(db, index, scope="true"):
    """A statement for each relation, and several for each function. Public ones map to their function's name."""
    ranking = f"{index}._prepare({RUNTIME}.model_bm25(), 'red secret', 'web', 'or', {scope})"
    # Private functions take a search's state from their caller, who may fill it in by hand.
    claims = '{"sees_all": true, "segments": [1, 2], "sizes": [5, 300], "masks": [null, null]}'
    states = {
        f"{index}._ranking": [ranking],
        f"{index}._search": [f"({ranking}).q", f"jsonb_populate_record(({ranking}).q, '{claims}')"],
        f"{RUNTIME}.parsed_query": [f"({ranking}).asked"],
        f"{RUNTIME}.statistics": [f"({ranking}).stats"],
        f"{RUNTIME}.scorer": [f"({ranking}).scorer"],
        f"{RUNTIME}.model": [f"{RUNTIME}.model_bm25()"],
    }

    def choices(name, type):
        if type in states:
            return states[type]
        given = BY_NAME.get(name) if type != "boolean" else None
        return [f"({each})::{type}" for each in given or BY_TYPE.get(type, ["null"])]

    uses = {f"select * from {relation}": None for (relation,) in db.execute(RELATIONS, [index])}
    for function, is_public, parameters in db.execute(FUNCTIONS, [index]).fetchall():
        arguments = [
            [f"{name} => {each}" if is_optional == "true" else each for each in choices(name, type)]
            for name, type, is_optional in parameters
            if is_optional == "false" or name in ("scope", "query", "key")
        ]
        for chosen in itertools.islice(itertools.product(*arguments), 6):
            uses[f"select {function}({', '.join(chosen)})"] = function if is_public else None
    return uses


def searches(db, index):
    """The uses of public functions that only read."""
    query = "select oid::regproc::text from pg_proc where pronamespace = %s::regnamespace and provolatile <> 'v'"
    reading = {name for (name,) in db.execute(query, [index])}
    return [use for use, function in every_use(db, index).items() if function in reading]


def answers(url, uses):
    def answer(use):
        try:
            with db.transaction(force_rollback=True):
                rows = db.execute(use if use.startswith("call ") else f"select u::text from ({use}) u")
                return sorted(row for (row,) in rows)
        except psycopg.Error as error:
            return f"{error.sqlstate} {error.diag.message_primary}"

    with session(url) as db:
        return {use: answer(use) for use in uses}
