"""Topics and judgments in each of their forms."""

import bz2
import zipfile

import pytest
import xlsxwriter

from sqlir.errors import SqlirError
from sqlir.evaluation import read_judgments, read_topics
from sqlir.evaluation.topics import with_judged_ids

TOPICS = {"51": "red fox, or hen?", "52": '"blue" owl & kite'}
JUDGMENTS = {"51": {"007": 2, "d2": 0}, "52": {"d2": -1}}

BEIR_TOPICS = (
    '{"_id": "51", "text": "red fox, or hen?", "metadata": {}}\n{"_id": 52, "text": "\\"blue\\" owl & kite"}\n'
)
TREC_TOPICS = """
<top>
<head> Tipster Topic Description
<num> Number: 51
<title> Topic: red fox,
   or hen?

<desc> Description:
Foxes.
</top>
<TOP><NUM>52</NUM><TITLE>"blue" owl &amp; kite</TITLE><DESC>Birds.</DESC></TOP>
"""
TOPIC_FORMS = {
    "queries.jsonl": BEIR_TOPICS,
    "queries": "\ufeff" + BEIR_TOPICS.replace("\n", "\r\n").replace("text", "Text"),
    "topics.51-52.txt": TREC_TOPICS,
    "topics.xml": '<?xml version="1.0"?>\n<topics>\n<topic number="51"><query>red fox, or hen?</query></topic>\n'
    '<topic number="52" type="x">\n<query>"blue" owl &amp; kite</query>\n'
    '<subtopic number="1">no</subtopic></topic></topics>',
    "doc-form.txt": "<DOC>\n<DOCNO> 51 </DOCNO>\nred fox,\nor hen?\n</DOC>\n"
    '<DOC><DOCNO>52</DOCNO>"blue" owl & kite</DOC>',
    "smart.qry": '.I 51\n.T\nFoxes\n.W\n red fox,\nor hen?\n.A\nAnn\n\n.I 52\n.W \n"blue" owl & kite\n',
    "bare.tsv": '51\tred fox, or hen?\n\n52\t"blue" owl & kite\n',
    "quoted.csv": '# May\n"51","red fox, or hen?"\n"52","""blue"" owl & kite"\n',
    "colons.txt": '51:red fox, or hen?\n52:"blue" owl & kite',
    "header.tsv": 'qid\tquery\n51\tred fox, or hen?\n52\t"blue" owl & kite\n',
    "excel.csv": 'My topics;\n;\nQuery;Query ID\nred fox, or hen?;51\n"""blue"" owl & kite";52\n',
}
BEIR_JUDGMENTS = "query-id\tcorpus-id\tscore\n51\t007\t2\n51\td2\t0\n52\td2\t-1\n"
JUDGMENT_FORMS = {
    "qrels.tsv": BEIR_JUDGMENTS,
    "windows.tsv": "\ufeffJudged in May\r\n\r\n" + BEIR_JUDGMENTS.title().replace("D2", "d2").replace("\n", "\r\n"),
    "semicolons.csv": BEIR_JUDGMENTS.replace("\t", ";").replace(";2", ";2,0") + ";;\n",
    "spaces.txt": BEIR_JUDGMENTS.replace("\t", " "),
    "bare.tsv": BEIR_JUDGMENTS.partition("\n")[2],
    "bare.csv": BEIR_JUDGMENTS.partition("\n")[2].replace("\t", ", "),
    "trec.txt": "# round 1\n51 0 007 2\n51  Q0\td2 0 \n\n52 4.5 d2 -1\n51 0 007 2\n",
    "qrels.jsonl": "".join(
        f'{{"query_id": {topic}, "doc_id": "{document}", "relevance": {grade}}}\n'
        for topic, grades in JUDGMENTS.items()
        for document, grade in grades.items()
    ),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", TOPIC_FORMS)
def test_topics(write, name):
    assert read_topics(write(name, TOPIC_FORMS[name])) == TOPICS


def test_another_part_of_a_trec_topic(write):
    assert read_topics(write("topics", TREC_TOPICS), "desc") == {"51": "Foxes.", "52": "Birds."}


def test_topic_numbers_follow_the_judgments():
    topics = {"051": "a", "2": "b", "03": "c", "3": "d"}
    judgments = {topic: {"d": 1} for topic in ("51", "002", "3")}
    assert with_judged_ids(topics, judgments) == {"51": "a", "002": "b", "03": "c", "3": "d"}
    assert with_judged_ids({"MB051": "a", "MB002": "b"}, judgments) == {"51": "a", "002": "b"}
    with pytest.raises(SqlirError, match=r"no judged topic \(such as '51'\) has a query \(such as 'a51'\)"):
        with_judged_ids({"a51": "a", "b51": "b"}, judgments)


@pytest.mark.parametrize("name", JUDGMENT_FORMS)
def test_judgments(write, name):
    assert read_judgments(write(name, JUDGMENT_FORMS[name])) == JUDGMENTS


def test_smart_judgments_list_the_relevant_documents(write):
    assert read_judgments(write("qrels.text", "01 1410  0 0\n01 0756 0\t0.000000\n")) == {"01": {"1410": 1, "756": 1}}
    assert read_judgments(write("qrels.text", "1 1 0 0\n1 1 7 1\n")) == {"1": {"0": 0, "7": 1}}


def test_files_in_an_archive_and_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("set/queries.jsonl.bz2", bz2.compress(BEIR_TOPICS.encode()))
    assert read_topics(tmp_path / "set.zip/set/queries.jsonl.bz2") == TOPICS
    with pytest.raises(SqlirError, match="no ordinary file"):
        read_topics(tmp_path / "set.zip")
    with xlsxwriter.Workbook(tmp_path / "qrels.xlsx") as book:
        sheet = book.add_worksheet()
        for n, row in enumerate([["Topic", "Doc", "Grade"], [51, "007", 2], [51, "d2", 0], [52, "d2", -1]]):
            sheet.write_row(n, 0, row)
    assert read_judgments(tmp_path / "qrels.xlsx") == JUDGMENTS


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_topics, "", "holds no topics"),
        (read_topics, "red fox\nblue owl\n", "line 1: 'red fox' is no topic"),
        (read_topics, "1\ta\n1\tb\n", "line 2: the topic '1' is given twice"),
        (read_topics, BEIR_TOPICS + '{"_id": "53"}', "line 3: the text is missing"),
        (read_topics, "<top>\n<num>1\n<title>a\n<top>", "line 1: this topic is not closed"),
        (read_topics, "<top>\n<num>1\n</top>", "line 1: this topic has no <title>"),
        (read_judgments, "query-id\tcorpus-id\tscore\n", "holds no judgments"),
        (read_judgments, "1 0 a 1\n1 0 b\n", "line 2: .* is no judgment"),
        (read_judgments, "1 Q0 a 1 2.5 run\n", "line 1: .* is no judgment"),
        (read_judgments, "1 0 a 0.5\n", "line 1: the grade is '0.5'"),
        (read_judgments, "1 0 a 1\n1 0 a 0\n", "line 2: the document 'a' has two grades"),
    ],
)
def test_refusals(write, read, content, message):
    with pytest.raises(SqlirError, match=message):
        read(write("file", content))
