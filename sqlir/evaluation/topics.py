"""Topics and judgments, and which of them belong together."""

from sqlir.callbacks import Note, ignore
from sqlir.errors import SqlirError
from sqlir.files.records import excerpt

Topics = dict[str, str]
"""Each topic's query, by its id."""
Judgments = dict[str, dict[str, int]]
"""Each topic's grades, by document id."""


def with_judged_ids(topics: Topics, judgments: Judgments, note: Note = ignore) -> Topics:
    """The topics, numbered as the judgments write them: TREC's topics 051 and MB051 are 51 in its qrels."""
    if not (judged := dict.fromkeys(topic for topic, grades in judgments.items() if grades)):
        raise SqlirError("there are no judgments: give some")
    prefixes = {topic.rstrip("0123456789") for topic in topics}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    unmatched = {topic.lstrip("0"): topic for topic in judged if topic.isdigit() and topic not in topics}
    topics = {
        topic if topic in judged else unmatched.pop(topic.removeprefix(prefix).lstrip("0"), topic): query
        for topic, query in topics.items()
    }
    missing = [excerpt(topic) for topic in judged if topic not in topics]
    if len(missing) == len(judged):
        query = f"has a query (such as {excerpt(min(topics, default=''))})"
        raise SqlirError(f"no judged topic (such as {missing[0]}) {query}: give files that belong together")
    if missing:
        note(f"{len(missing):,} judged topics (such as {missing[0]}) have no query, and score 0")
    if unjudged := len(topics.keys() - judged):
        note(f"{unjudged:,} of the {len(topics):,} queries have no judgments, and are left out")
    return topics
