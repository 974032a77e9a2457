"""Every model's score, computed from its formula on a dense matrix. It shares no code with the compiler."""

from collections import Counter

import numpy as np


class Oracle:
    """`rows` maps each key to its fields' texts, whose words are their terms."""

    def __init__(self, rows):
        self.keys = sorted(rows)
        self.terms = {
            term: i for i, term in enumerate({w for texts in rows.values() for t in texts for w in t.split()})
        }
        fields = max(map(len, rows.values()), default=1)
        self.field_tf = np.zeros((fields, len(self.keys), len(self.terms)))
        for row, key in enumerate(self.keys):
            for field, text in enumerate(rows[key]):
                for word in text.split():
                    self.field_tf[field, row, self.terms[word]] += 1
        self.tf, self.field_dl = self.field_tf.sum(0), self.field_tf.sum(2, keepdims=True)
        self.bytes = np.array([[sum(len(text.encode()) for text in rows[key])] for key in self.keys])
        self.N, self.df, self.cf = len(self.keys), (self.tf > 0).sum(0), self.tf.sum(0)
        self.dl = self.tf.sum(1, keepdims=True)

    def scores(self, model, query, all_rows=False, **parameters):
        """For bare words: the score of each row that matches."""
        counts = Counter(self.terms[word] for word in query.split() if word in self.terms)
        columns, qtf = list(counts), np.array(list(counts.values()), dtype=float)
        if not columns:
            return dict.fromkeys(self.keys, 0.0) if all_rows and query.split() else {}
        parameters = {name.replace("lambda", "lam"): value for name, value in parameters.items()}
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = getattr(self, model)(columns, qtf, **parameters).sum(1)
        matches = ((self.tf[:, columns] > 0).any(1) | all_rows) & np.isfinite(scores)
        return {self.keys[row]: scores[row].item() for row in np.flatnonzero(matches).tolist()}

    def bm25(self, q, qtf, k1=1.2, b=0.75, weights=None):
        weights = np.ones(len(self.field_tf)) if weights is None else np.array(weights)
        tf, dl = (
            (weights[:, None, None] * self.field_tf[:, :, q]).sum(0),
            (weights[:, None, None] * self.field_dl).sum(0),
        )
        idf = np.log(1 + (self.N - self.df[q] + 0.5) / (self.df[q] + 0.5))
        return np.where(tf > 0, qtf * idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl / dl.mean())), 0)

    def okapi(self, q, qtf, k1=1.2, b=0.75, k2=1000, length="terms"):
        tf, dl = self.tf[:, q], self.bytes if length == "bytes" else self.dl
        idf = np.log((self.N - self.df[q] + 0.5) / (self.df[q] + 0.5))
        in_row = tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl / dl.mean()))
        return np.where(tf > 0, idf * in_row * qtf * (k2 + 1) / (k2 + qtf), 0)

    def pivoted(self, q, qtf, s=0.2, length="terms"):
        tf, dl = self.tf[:, q], self.bytes if length == "bytes" else self.dl
        in_row = (1 + np.log(1 + np.log(tf))) / (1 - s + s * dl / dl.mean())
        return np.where(tf > 0, in_row * qtf * np.log((self.N + 1) / self.df[q]), 0)

    def tfidf(self, q, qtf, weighting="tfidf", query_weighting="salton_buckley", similarity="cosine"):
        idf = np.log(self.N / self.df)
        rows = self.tf if weighting == "tf" else np.nan_to_num(self.tf / self.tf.max(1, keepdims=True)) * idf
        if query_weighting == "salton_buckley":
            query = (0.5 + 0.5 * qtf / qtf.max()) * idf[q]
        else:
            query = qtf if weighting == "tf" else qtf / qtf.max() * idf[q]
        if similarity == "dot":
            return rows[:, q] * query
        return np.nan_to_num(rows[:, q] * query / np.linalg.norm(rows, axis=1, keepdims=True) / np.linalg.norm(query))

    def lm_additive(self, q, qtf, lam=1):
        return qtf * np.log((lam + self.tf[:, q]) / (lam * len(self.terms) + self.dl))

    def lm_dirichlet(self, q, qtf, mu=1000):
        return qtf * np.log((self.tf[:, q] + mu * self.cf[q] / self.cf.sum()) / (self.dl + mu))

    def lm_jelinek_mercer(self, q, qtf, lam=0.1):
        return qtf * np.log((1 - lam) * np.nan_to_num(self.tf[:, q] / self.dl) + lam * self.cf[q] / self.cf.sum())


def assert_ranking(ranking, expected):
    """`ranking` has the expected scores, best first and ties by key."""
    assert sorted(key for key, _ in ranking) == sorted(expected)
    np.testing.assert_allclose([score for _, score in ranking], [expected[key] for key, _ in ranking], 1e-9, 1e-9)
    assert ranking == sorted(ranking, key=lambda hit: (-hit[1], hit[0]))


def assert_best(ranking, expected, top):
    """`ranking` is a best `top`. Which rows tie at its end, the oracle's rounding cannot tell."""
    assert_ranking(ranking, {key: expected[key] for key, _ in ranking})
    np.testing.assert_allclose([score for _, score in ranking], sorted(expected.values())[::-1][:top], 1e-9, 1e-9)
