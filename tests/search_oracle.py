"""`search`, written from docs/models.md, for bare words and texts whose words are their terms."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

DEPTH = 20


class SearchOracle:
    """`rows` maps each key to its fields' texts."""

    def __init__(self, rows):
        self.rows = {key: [text.split() for text in texts] for key, texts in rows.items()}
        self.averages = [sum(map(len, field)) / len(rows) for field in zip(*self.rows.values(), strict=True)]

    def scores(self, query, weights, k1=1.2, b=0.75, among=None):
        words = query.split()
        qtf, name = Counter(words), "".join(words)
        matches = {key: row for key, row in self.rows.items() if any(word in qtf for field in row for word in field)}
        if not matches:
            return {}
        avgdl = sum(w * average for w, average in zip(weights, self.averages, strict=True)) or 1

        def idf(holds):
            df = sum(any(map(holds, row)) for row in self.rows.values())
            return math.log(1 + (len(self.rows) - df + 0.5) / (df + 0.5))

        def saturated(tf, norm=1):
            return tf and tf * (k1 + 1) / (tf + k1 * norm)

        def norm(row):
            return 1 - b + b * (sum(w * len(field) for w, field in zip(weights, row, strict=True)) or 1) / avgdl

        def is_named(field):
            return "".join(field) == name and len(name) <= 32

        importance = {word: count * idf(lambda field, word=word: word in field) for word, count in qtf.items()}
        name_importance, order = 2 * len(words) * idf(is_named), list(qtf)

        def bm25(row, tf_of, length_norm):
            named = name_importance * saturated(sum(w for w, f in zip(weights, row, strict=True) if is_named(f)))
            return named + sum(importance[word] * saturated(tf_of(row, word), length_norm) for word in qtf)

        def tf_together(row, word):
            return sum(w * field.count(word) for w, field in zip(weights, row, strict=True))

        def tf_apart(row, word):
            fields = zip(weights, row, self.averages, strict=True)
            return sum(w * f.count(word) / (1 - b + b * len(f) / max(avg, 1)) for w, f, avg in fields if word in f)

        def coverage(row):
            return max(
                weight
                and weight
                / max(weights)
                * sum(importance[w] for w in qtf if w in field)
                * sum(w in qtf for w in field)
                / max(len(field), 1)
                for weight, field in zip(weights, row, strict=True)
            )

        def own_score(row):
            position, pairs = defaultdict(float), defaultdict(float)
            for weight, field in zip(weights, row, strict=True):
                hits = [(place, word) for place, word in enumerate(field) if word in qtf and weight]
                for place, word in hits:
                    position[word] = max(position[word], importance[word] * weight / max(weights) * 10 / (10 + place))
                for (place, word), (later, other) in pairwise(hits):
                    if word != other and later - place <= 8:
                        in_order = order.index(other) == order.index(word) + 1
                        pairs[frozenset([word, other])] += weight * (1 if in_order else 0.5) / (later - place)
            proximity = sum(0.5 * min(map(importance.get, pair)) * saturated(n, norm(row)) for pair, n in pairs.items())
            fields = bm25(row, tf_apart, 1) if len(row) > 1 else bm25(row, tf_together, norm(row))
            return fields + sum(position.values()) + coverage(row) + proximity

        first = {
            key: bm25(row, tf_together, norm(row)) for key, row in matches.items() if among is None or key in among
        }
        head = sorted(first, key=lambda key: (-round(first[key], 10), key))[:DEPTH]
        own = {key: own_score(matches[key]) for key in head}
        feedback = self._feedback(own)
        known = {word for row in matches.values() for field in row for word in field if word in qtf}
        fading = (1 - max(coverage(matches[key]) for key in head) / sum(map(importance.get, known))) ** 2
        final = {key: own[key] + fading * feedback[key] for key in head}
        lift = max(first[head[-1]] - min(final.values()), 0) if len(head) == DEPTH else 0
        return first | {key: score + lift for key, score in final.items()}

    def _feedback(self, scores):
        if len(scores) < 2 or not (best := max(scores.values())):
            return defaultdict(float)
        texts = {key: [word for field in self.rows[key] for word in field[:300]] for key in scores}
        cf = Counter(word for text in texts.values() for word in text)
        df = Counter(word for text in texts.values() for word in set(text))

        def dot(one, other):
            return sum(cf[word] ** 2 / df[word] ** 3 for word in set(texts[one]) & set(texts[other]))

        def cosine(one, other):
            return dot(one, other) / math.sqrt(dot(one, one) * dot(other, other))

        totals = {key: sum(math.exp(8 * (scores[by] / best - 1)) * cosine(key, by) for by in scores) for key in scores}
        return {key: 2 * best * total / max(totals.values()) for key, total in totals.items()}
