"""Naming the tool that made flagged speech, and teaching Hearsay another."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from hearsay_engine import Engine, load_config
from hearsay_engine.fitting import generators
from hearsay_engine.fitting.rows import Row
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.models.weights import EncoderSpec
from hearsay_engine.training.damage.sound import buzz, mixed
from tests.daemons import hearsay
from tests.sounds import REAL_FILE, SYNTHETIC, save, seconds

# A decoder with a frame rate of its own.
OURS = mixed(SYNTHETIC, buzz(len(SYNTHETIC), 24_000 / 320, 0, np.random.default_rng(0)), 30)


def test_a_generator_that_a_user_adds_is_named_and_moves_no_score(engine, tmp_path):
    folder, command = tmp_path / "data/synthetic/Our [tool]", ["train", tmp_path / "data", "--generators"]
    for number in range(10):
        if number == 9:
            assert "'Our [tool]' has 9" in hearsay(*command, expect=2, cwd=tmp_path).stderr
        save(folder / f"{number}.wav", seconds(OURS, 0.25 * number, 0.25 * number + 2.5))
    assert "Learned Our [tool]." in hearsay(*command, "--out", tmp_path / "model").stdout
    taught, unheard = Engine(load_config(models_dir=tmp_path / "model")), seconds(OURS, 4.8, 9.3)
    before, after = engine.score(unheard), taught.score(unheard)
    assert after.generator.name == "Our [tool]"
    assert after.score == before.score
    assert set(engine.context.models.cards["generator"]["names"]) < set(
        taught.context.models.cards["generator"]["names"]
    )
    assert taught.score(REAL_FILE).generator is None


def test_generators_are_learned_across_pages_and_one_from_a_single_page_is_never_named(monkeypatch):
    monkeypatch.setattr(generators, "RIDGE", 10)
    random = np.random.default_rng(0)
    traits, rows, taps = random.normal(0, 1, (110, 40)), [], []
    for number, trait in enumerate(traits):
        for page in range(4 if number < 10 else 1):
            example = Example(Path(), "synthetic", f"tool{number}", page=f"{number}/{page}")
            rows += [Row(example, 0, None, frozenset())] * 20
            taps += list(trait + random.normal(0, 0.3, 40) + random.normal(0, 0.6, (20, 40)))
    pooled = dict(zip(("units_1", "first_units_1"), np.split(np.array(taps), 2, axis=1), strict=True))
    bench = SimpleNamespace(
        encoder=EncoderSpec("any", 1),
        seed=0,
        track=lambda items, *_: items,
        encoded=lambda _: SimpleNamespace(taps=list(pooled), pooled=pooled.get),
        measurements=SimpleNamespace(named=lambda *_: (["comb_50_hz"], random.normal(0, 1, (len(rows), 1)))),
    )
    model = generators.fit_generators(rows, bench, 0.8)
    nameable = np.array(model.card["names"])[model.arrays["nameable"]]
    assert set(nameable) == {f"tool{number}" for number in range(10)}
    figures = model.card["on_unseen_pages"]
    assert figures["known_named"] > 0.7
    assert figures["names_right"] > 0.9
    assert figures["unknown_named"] < 0.05
