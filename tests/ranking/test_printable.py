import random

import pytest

from sqlir.compiler.runtime import RUNTIME


def test_scores_survive_being_written_with_15_digits_and_keep_their_order(db):
    rng = random.Random(1)
    near_powers = [10.0**n * (1 + step * 2e-16) for n in range(-12, 18) for step in range(-3, 4)]
    scores = sorted([0.0, *near_powers, *(rng.uniform(-1, 1) * 10 ** rng.uniform(-12, 18) for _ in range(5000))])
    rounded = [score for (score,) in db.execute(f"select {RUNTIME}.printable(unnest(%s::float8[]))", [scores])]
    assert rounded == [float(f"{score:.15g}") for score in rounded]
    assert rounded == sorted(rounded) == pytest.approx(scores, rel=1e-14, abs=0)
