"""examples/search_page, started by its one command and used in a real browser."""

import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from checkout import ROOT
from playwright.sync_api import expect, sync_playwright

EXAMPLE = ROOT / "examples" / "search_page"
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
MARKUP = "\"'><img src=x onerror=alert(1)> &amp; {{ 7 * 7 }}"

expect.set_options(timeout=30_000)


def alembic(url, *arguments):
    command = [sys.executable, "-m", "alembic", "--config", EXAMPLE / "alembic.ini", *arguments]
    return subprocess.check_output(command, env=os.environ | {"SQLIR_URL": url}, text=True)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"needs a browser on PATH: {', '.join(BROWSERS)}")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture(scope="module")
def site(module_url, module_db):
    """The running example's address. Its docstrings vary with Python, so the tests bring rows of their own."""
    command, environment = [sys.executable, EXAMPLE, "--port", "0"], os.environ | {"SQLIR_URL": module_url}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+/", line)))
            # The longer a row, the lower it ranks for "quokka".
            rows = [
                (f"zoo.q{n}", "zoo" if n % 2 else "park", "class" if n > 20 else "function", "quokka" + " leaf" * n)
                for n in range(1, 26)
            ]
            rows += [
                ("zoo.home", "zoo", "function", "The wombat digs a burrow under its directory."),
                ("zoo.den", "zoo", "function", "Wombats sleep in burrows."),
                (f"numbat {MARKUP}", MARKUP, MARKUP, f"A numbat says {MARKUP}"),
                ("zoo.twin", "zoo", "function", f"A numbat {MARKUP}"),
            ]
            insert = "insert into example_entries (name, module, kind, body) values (%s, %s, %s, %s)"
            module_db.cursor().executemany(insert, rows)
            yield address
        finally:
            server.terminate()


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site) as context:
        page, surprises = context.new_page(), []
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.goto("/")
        yield page
        assert not surprises


def search(page, query):
    page.get_by_role("combobox").fill(query)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def titles(page):
    return page.locator("article a")


def facet(page, name):
    return page.get_by_role("region", name=name).get_by_role("link")


def quokkas(numbers):
    return [f"zoo.q{n}" for n in numbers]


def test_every_sample_query_leads_to_results(page):
    samples = page.locator(".samples a").all_inner_texts()
    assert samples
    for sample in samples:
        search(page, sample)
        expect(page.locator("article mark").first).to_be_visible()


def test_pages_follow_each_other(page):
    search(page, "quokka")
    expect(page.get_by_role("status")).to_have_text("25 results")
    expect(titles(page)).to_have_text(quokkas(range(1, 11)))
    for numbers in (range(11, 21), range(21, 26)):
        page.get_by_role("link", name="Next").click()
        expect(titles(page)).to_have_text(quokkas(numbers))
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    page.get_by_role("link", name="Previous").click()
    expect(titles(page)).to_have_text(quokkas(range(11, 21)))


def test_filters_apply_before_paging_and_show_their_counts(page):
    search(page, "quokka")
    expect(facet(page, "kind")).to_have_text(["function 20", "class 5"])
    facet(page, "module").get_by_text("zoo").click()
    expect(facet(page, "module")).to_have_text(["zoo ✕", "park 12"])
    page.get_by_role("link", name="Next").click()
    expect(titles(page)).to_have_text(quokkas([21, 23, 25]))
    expect(facet(page, "kind")).to_have_text(["function 10", "class 3"])
    facet(page, "kind").get_by_text("class").click()
    expect(page.get_by_role("status")).to_have_text("3 results")
    facet(page, "module").get_by_text("zoo").click()
    expect(titles(page)).to_have_text(quokkas(range(21, 26)))


def test_a_new_query_and_its_suggestions_keep_the_filters(page):
    search(page, "quokka")
    facet(page, "module").get_by_text("park").click()
    page.get_by_role("combobox").fill("quokk")
    previews = page.get_by_role("option").filter(has_text="zoo.q")
    expect(previews).to_have_text([f"zoo.q{n}function" for n in (2, 4, 6, 8)])
    search(page, "leaf quokka")
    expect(page.get_by_role("status")).to_have_text("12 results")
    search(page, "wombat")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing matches")
    page.get_by_role("link", name="Search without them").click()
    expect(page.get_by_role("status")).to_have_text("2 results")


def test_on_a_phone_the_filters_and_the_first_result_are_on_the_first_screen(page):
    page.set_viewport_size({"width": 360, "height": 640})
    search(page, "quokka")
    expect(facet(page, "module").first).to_be_in_viewport()
    expect(titles(page).first).to_be_in_viewport()


def test_the_first_search_after_the_database_closed_its_connections(page, module_db):
    search(page, "quokka")
    others = "from pg_stat_activity where datname = current_database() and usename = user and pid <> pg_backend_pid()"
    assert module_db.execute(f"select pg_terminate_backend(pid, 5000) {others}").fetchall()
    search(page, "wombat")
    expect(page.get_by_role("status")).to_have_text("2 results")


def test_snippets_mark_stems_and_synonyms(page):
    search(page, "wombats folder")
    expect(titles(page)).to_have_text(["zoo.home"])
    expect(page.locator("article mark")).to_have_text(["wombat", "directory"])


def test_typos_are_corrected_or_tolerated(page):
    search(page, "wombta burrow")
    expect(page.locator(".correction q")).to_have_text(["wombta", "wombat"])
    expect(titles(page)).to_have_text(["zoo.den", "zoo.home"])
    search(page, "wombta~1")
    expect(titles(page)).to_have_text(["zoo.den", "zoo.home"])


def test_suggestions_come_while_typing_and_follow_keys_and_clicks(page):
    box, options = page.get_by_role("combobox"), page.get_by_role("option")
    box.press_sequentially("sleep womb")
    expect(options).to_have_text(["sleep wombat", "sleep wombats", "zoo.denfunction"])
    box.press("Escape")
    expect(options).to_have_count(0)
    box.press("a")
    expect(options).to_have_count(3)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        box.press(key)
    expect(page).to_have_title(re.compile("^sleep wombats ·"))
    box.fill("sleep womb")
    options.get_by_text("zoo.den").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("zoo.den")


def test_an_entry_lists_related_ones(page):
    search(page, "wombat sleep")
    titles(page).click()
    expect(page.locator("pre")).to_have_text("Wombats sleep in burrows.")
    expect(facet(page, "related").first).to_have_text("zoo.home")


def test_markup_in_rows_and_queries_stays_text(page):
    def expect_text(locator, text):
        expect(locator).to_contain_text(text)
        expect(page.locator("img")).to_have_count(0)

    page.get_by_role("combobox").fill("says numba")
    expect_text(page.get_by_role("option").last, f"numbat {MARKUP}{MARKUP}")
    search(page, "says numbat")
    expect_text(titles(page), f"numbat {MARKUP}")
    expect_text(page.locator("article p"), f"A numbat says {MARKUP}")
    facet(page, "module").click()
    expect_text(facet(page, "module"), f"{MARKUP} ✕")
    titles(page).click()
    expect_text(page.locator("pre"), MARKUP)
    page.get_by_role("link", name="zoo.twin").click()
    expect_text(page.locator("article").first, f"numbat {MARKUP} A numbat says {MARKUP}")
    search(page, f"</title>{MARKUP} nubmat")
    expect(page.get_by_role("combobox")).to_have_value(f"</title>{MARKUP} nubmat")
    search(page, "<i>nubmat</i>")
    expect_text(page.locator(".correction").first, "<i>nubmat</i>")


@pytest.mark.parametrize(
    ("path", "arguments", "status", "text"),
    [
        ("/", {"q": "quokka", "page": 10**30}, 200, "Page 3 of 3"),
        ("/", {"q": "quokka", "page": -1}, 200, "Page 1 of 3"),
        ("/", {"q": "quokka", "page": "x"}, 200, "Page 1 of 3"),
        ("/", {"q": "quokka\0", "kind": "\0"}, 200, "0 results"),
        ("/", {"q": '("quokka AND'}, 200, "25 results"),
        ("/", {"q": "?!"}, 200, "0 results"),
        ("/", {"q": "(fox " * 300 + ")" * 300}, 400, "refused"),
        ("/suggest", {"q": ""}, 200, "[]"),
        ("/entries/0", {}, 404, "No entry has this address"),
        (f"/entries/{2**40}", {}, 404, "No entry has this address"),
    ],
)
def test_odd_addresses_get_an_answer(page, path, arguments, status, text):
    response = page.request.get(f"{path}?{urlencode(arguments)}")
    assert response.status == status
    assert text in response.text()


def test_the_migrations_match_the_models_and_leave_other_tables_alone(url, db):
    db.execute("create table alembic_version (version_num text); insert into alembic_version values ('theirs')")
    db.execute(alembic(url, "upgrade", "head", "--sql"))
    assert db.execute("select count(*) from example_search.synonyms").fetchone() == (4,)
    assert "No new upgrade operations" in alembic(url, "check")
    alembic(url, "downgrade", "base")
    assert db.execute("select to_regclass('example_entries'), to_regnamespace('example_search')").fetchone() == (
        None,
        None,
    )
    assert db.execute("table alembic_version").fetchall() == [("theirs",)]
