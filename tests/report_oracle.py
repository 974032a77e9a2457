"""The reports, written again from their definitions. It shares no code with sqlir."""

import math
from collections import Counter, defaultdict

import pytest


def weights(rows, k1=2, b=0.75, idf="bm25", field_weights=(1, 1)):
    """{group: {term: (tf, score)}} for rows of a group and fields, whose terms stand between spaces."""
    tf, weighted = defaultdict(Counter), defaultdict(Counter)
    for group, *fields in rows:
        for weight, field in zip(field_weights, fields, strict=False) if group is not None else ():
            tf[group].update((field or "").split())
            weighted[group].update({term: weight * n for term, n in Counter((field or "").split()).items()})
    df = Counter(term for terms in tf.values() for term in terms)
    lengths = {group: sum(terms.values()) for group, terms in weighted.items()}
    average = sum(lengths.values()) / max(len(tf), 1)

    def score(group, term):
        odds, x = (len(tf) - df[term] + 0.5) / (df[term] + 0.5), weighted[group][term]
        rarity = math.log(odds + (idf == "bm25"))
        return x and rarity * (x * (k1 + 1) / (x + k1 * (1 - b + b * lengths[group] / average)))

    return {group: {term: (n, score(group, term)) for term, n in terms.items()} for group, terms in tf.items()}


def best_terms(terms, top):
    return sorted(terms, key=lambda term: (-round(terms[term][1], 12), term))[:top]


def keywords(rows, top=30, **parameters):
    """For text whose words are their own terms."""
    return [
        (str(group), term, term, terms[term][0], pytest.approx(terms[term][1]))
        for group, terms in sorted(weights(rows, **parameters).items())
        for term in best_terms(terms, top)
    ]


def passages(sentences, method, neighbours=1, top_keywords=None, **parameters):
    """{id: (keyword, score, text)} for sentences with id, region, post, position, chosen and body."""
    sentences = sorted((s for s in sentences if s.region is not None), key=lambda s: (s.position, s.id))
    members = {}
    for sentence in (s for s in sentences if s.chosen):
        text = [s for s in sentences if (s.region, s.post) == (sentence.region, sentence.post)]
        place = text.index(sentence)
        members[sentence] = text[max(place - neighbours, 0) : place + neighbours + 1]
    counted = {s for passage in members.values() for s in passage} if method == "A" else sentences
    groups = weights([(s.region, s.body) for s in counted], **parameters)
    result = {}
    for sentence, passage in members.items():
        terms, text = groups[sentence.region], " ".join(s.body for s in passage if s.body)
        best = next((term for term in best_terms(terms, top_keywords) if term in text.split()), None)
        result[sentence.id] = (best, best and terms[best][1], text or None)
    return result
