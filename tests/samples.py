"""Runs the code samples of a Markdown page from top to bottom, as a reader would.

| fence | must |
|---|---|
| sh | exit with 0, command by command |
| console | also print what stands under each `$ command`; a last line of `...` stands for any more |
| sql | give rows from each query, and the last query those of the psql table that follows, if one does |
| python | raise nothing. A page's samples share their names |
| none | be output, not code |
"""

import re
import shlex
import subprocess
from typing import NamedTuple

import psycopg
from markdown_it import MarkdownIt

# The only commands that never run.
LEFT_OUT = {
    r"(python -m )?pip install ": "needs a registry; test_packaging.py installs the package",
    r"docker ": "needs a Docker engine",
    r"make ": "would run these tests again, or never end",
    r"python -m bench": "takes minutes",
    r"export SQLIR_URL=": "names the reader's database, for which the test's stands in",
}

_COMMAND = re.compile(r"^(?:.*<<'(\w+)'\n(?:.*\n)*?\1|[^#\s].*)$", re.MULTILINE)
_PROMPT_AND_OUTPUT = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_LOOKS_LIKE_CODE = re.compile(r"^(\$|sqlir|psql|pip|python|make|select|import|from) ", re.MULTILINE)
_PSQL_TABLE = re.compile(r".*\n-+(\+-+)+\n")


class Block(NamedTuple):
    line: int
    language: str
    text: str


def blocks(path):
    tokens = MarkdownIt().parse(path.read_text(encoding="utf-8"))
    return [Block(token.map[0] + 1, token.info, token.content) for token in tokens if token.type == "fence"]


class Reader:
    """A page's set-up prepares the database through `sh`, `sql` and `python`, and fills the attributes."""

    def __init__(self, db, cli):
        self._db, self._cli = db, cli
        self._rows = None
        self.names = {"__name__": __name__}
        self.has_the_pages_data = True  # If not, a console's output is not compared.
        # These three apply to the samples that contain a key.
        self.before = {}  # a function to call first
        self.parameters = {}  # the values of $1, $2...
        self.lacking = {}  # what this machine would need to run it
        self.renamed = {}  # words to replace, since roles are shared by all of a server's databases

    def follow(self, path):
        page = blocks(path)
        for key in (*self.before, *self.parameters, *self.lacking, *self.renamed):
            assert any(key in block.text for block in page), f"the set-up expects a sample with {key!r}"
        run = {"sh": self.sh, "console": self.console, "sql": self.sql, "python": self.python, "": self._output}
        for line, language, text in page:
            try:
                assert language in run, f"nothing runs samples in {language}"
                if not any(key in text for key in self.lacking):
                    for key in [key for key in self.before if key in text]:
                        self.before.pop(key)()
                    run[language](re.sub(r"\w+", lambda word: self.renamed.get(word[0], word[0]), text))
            except Exception as error:
                error.add_note(f"in the sample at {path}:{line}")
                raise

    def sh(self, text):
        for command in _COMMAND.finditer(text.replace("\\\n", "")):
            if not any(re.match(pattern, command[0]) for pattern in LEFT_OUT):
                self._command(command[0])

    def console(self, text):
        steps = _PROMPT_AND_OUTPUT.findall(text.replace("\\\n", ""))
        assert steps, "no line starts with a prompt"
        for command, shown in steps:
            printed, beginning = self._command(command), shown.removesuffix("...\n")
            if self.has_the_pages_data:
                assert (printed if beginning == shown else printed[: len(beginning)]) == beginning, printed

    def sql(self, text):
        parameters = next((values for key, values in self.parameters.items() if key in text), None)
        for result in psycopg.RawCursor(self._db).execute(text, parameters).results():
            if result.description:
                self._rows = [[column.name for column in result.description], *result.fetchall()]
                assert any(value is not None for row in self._rows[1:] for value in row), "the query finds nothing"

    def python(self, text):
        exec(text, self.names)

    def _command(self, command):
        if command.startswith("sqlir ") and not re.search(r"[$~*|<>]", command):
            # In this process, to save an interpreter's start for each.
            exit_code, stdout, stderr = self._cli(*shlex.split(command, comments=True)[1:])
        else:
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], input="", capture_output=True, text=True)
            exit_code, stdout, stderr = done.returncode, done.stdout, done.stderr
        assert exit_code == 0, f"{command}\n{stderr}"
        return stdout

    def _output(self, text):
        assert not _LOOKS_LIKE_CODE.search(text), "this is code: name its language, so that it runs"
        if _PSQL_TABLE.match(text):
            header, _, *rows = text.splitlines()
            shown = [[_shown_cell(cell.strip()) for cell in row.split("|")] for row in (header, *rows)]
            assert shown == [[_cell(value) for value in row] for row in self._rows], self._rows


def _shown_cell(text):
    return float(text) if re.fullmatch(r"-?[\d.]+", text) else text


def _cell(value):
    """As psql shows it, but for fractions, which pages give to four places."""
    if isinstance(value, list):
        return "{" + ",".join(map(str, value)) + "}"
    return round(value, 4) if isinstance(value, int | float) else "" if value is None else str(value)


def as_places(run):
    """Each topic's scores as small integers in the same order, since ir-measures compares in single precision."""
    return {
        topic: {document: float(sorted(scores.values()).index(score)) for document, score in scores.items()}
        for topic, scores in run.items()
    }
