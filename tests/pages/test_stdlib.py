import pytest

from sqlir.stdlib import docstrings


@pytest.fixture(scope="module")
def kinds():
    return {row.name: row.kind for row in docstrings()}


def test_coroutines_are_functions(kinds):
    assert kinds["asyncio.sleep"] == kinds["asyncio.Queue.get"] == "function"


@pytest.mark.parametrize(
    ("public", "private"),
    [
        ("os.path.join", "posixpath.join"),
        ("os.path.exists", "genericpath.exists"),
        ("asyncio.gather", "asyncio.tasks.gather"),
        ("json.JSONDecoder.decode", "json.decoder.JSONDecoder.decode"),
        ("concurrent.futures.Future", "concurrent.futures._base.Future"),
        ("decimal.Decimal", "_pydecimal.Decimal"),
    ],
)
def test_entries_have_the_names_that_programs_use(kinds, public, private):
    assert (public in kinds, private in kinds) == (True, False)


def test_what_a_module_merely_uses_keeps_its_name(kinds):
    assert kinds["collections.namedtuple"] == "function"
    assert kinds["collections.abc.Mapping"] == "class"
    assert "functools.namedtuple" not in kinds
