"""The numerical parts of training, each against an independent answer."""

import numpy as np
import pytest
import torch

from hearsay_engine.fitting.boosting import boost
from hearsay_engine.fitting.head import Head
from hearsay_engine.fusion.calibration import Calibration
from hearsay_engine.fusion.expectation import Neighbours
from hearsay_engine.labelled import metrics
from hearsay_engine.models.heads import run_heads
from hearsay_engine.models.trees import baseline, walk
from hearsay_engine.settings.rules import Blend
from hearsay_engine.training.correction import Marks, fit_correction


def test_numpy_trees_match_lightgbm_and_contributions_add_up():
    random = np.random.default_rng(0)
    features = random.standard_normal((700, 6), np.float32)
    labels = features[:, 0] * features[:, 1] + features[:, 2] > 0
    trees, expected = boost(features[:600], labels[:600], np.ones(600), features[600:], 0)
    scores, moved = zip(*(walk(trees, row) for row in features[600:]), strict=True)
    assert scores == pytest.approx(expected, abs=1e-5)
    assert baseline(trees) + np.sum(moved, axis=1) == pytest.approx(expected, abs=1e-4)
    assert np.abs(moved).mean(axis=0).argmax() == 2


def test_the_numpy_head_matches_the_torch_head():
    torch.manual_seed(0)
    head = Head(3, 16).eval()
    head.layer_logits.data = torch.tensor([1.0, -1.0, 0.3])
    steps = np.random.default_rng(0).integers(-100, 100, (20, 3, 16), np.int8)
    arrays = {name: value[None] for name, value in head.arrays().items()}
    logits, _ = run_heads(arrays | {"mean": np.float32(2), "deviation": np.float32(9)}, steps)
    expected = head((torch.from_numpy(steps).permute(1, 0, 2)[:, None] - 2.0) / 9)
    assert logits[0] == pytest.approx(expected.item(), abs=1e-4)


@pytest.fixture(scope="module")
def gaussian():
    """Two independent voters whose true log-likelihood ratio is twice their logit, and a harmful one."""
    random = np.random.default_rng(0)
    labels = np.arange(40_000) % 2 == 0
    a, b = random.standard_normal((2, len(labels))) + 2 * labels - 1
    c = b - a + random.standard_normal(len(labels)) - labels
    rest = {"label": labels, "weight": np.ones(len(labels)), "conditions": np.zeros((len(labels), 3))}
    return {"a": a, "b": b, "c": c, **rest}


@pytest.mark.parametrize("voters", [["a"], ["a", "b"], ["a", "b", "c"]])
def test_each_subset_of_voters_gives_the_true_ratio(gaussian, voters):
    calibration = Calibration(gaussian, voters, Blend(kind="logit", weights=None))
    ratio = calibration({name: np.array([0.5]) for name in voters}, np.zeros((1, 3)))
    assert ratio[0] == pytest.approx(min(len(voters), 2), abs=0.1)
    assert min(calibration.shares(np.zeros((1, 3))).values()) >= 0


def test_a_voter_loses_its_vote_where_it_is_blind(gaussian):
    blind = np.arange(len(gaussian["label"])) % 4 < 2
    # Where it is blind it leans real for both classes, as a voter does that misses an erased trace.
    b = np.where(blind, np.random.default_rng(1).standard_normal(len(blind)) - 1, gaussian["b"])
    scores = gaussian | {"b": b, "conditions": blind[:, None].astype(float)}
    calibration = Calibration(scores, ["a", "b"], Blend(kind="conditional", weights=None))
    ratios = calibration({"a": np.array([1.0, 1.0]), "b": np.array([-1.0, -1.0])}, np.array([[0.0], [1.0]]))
    assert ratios == pytest.approx([0, 2], abs=0.15)
    assert calibration.shares(np.ones((1, 1)))["b"] < 0.05


def test_expected_rates_are_those_of_like_conditions(gaussian):
    hard = np.arange(len(gaussian["label"])) % 4 < 2
    ratios = np.where(hard, gaussian["a"], 3 * gaussian["a"])
    neighbours = Neighbours(hard[:, None] * 1.0, gaussian["label"], gaussian["weight"])
    easy, weak = (neighbours.expect(np.array([value]), ratios, 2, 0) for value in (0.1, 0.9))
    assert (easy.recall, easy.false_alarms, easy.passed) == pytest.approx((0.63, 0.048, 0.16), abs=0.06)
    assert (weak.recall, weak.false_alarms) == pytest.approx((0.16, 0.001), abs=0.05)


def test_anchors_keep_a_correction_off_other_voices():
    """The marks differ in a trait that tells their classes apart, and in a voice that only seems to."""
    random = np.random.default_rng(0)
    labels = np.arange(100) % 2 * 1.0
    pooled, others = random.normal(0, 0.3, (100, 20)), random.normal(0, 0.3, (400, 20))
    pooled[:, :2] += 4 * labels[:, None] - 2
    others[:, 1] = random.normal(0, 2, 400)
    marks = Marks(pooled, np.zeros(100), np.ones(100), labels, np.ones(100))
    loose, anchored = (fit_correction(marks, np.ones(20), rows) for rows in (others[:0], others[:200]))
    assert np.all((anchored(pooled) > 0) == labels)
    assert anchored(others[200:]).std() < 0.4 * loose(others[200:]).std()


def test_error_rates_match_theory(gaussian):
    scores, labels = gaussian["a"], gaussian["label"]
    assert metrics.eer(scores, labels) == pytest.approx(0.1587, abs=0.005)
    assert metrics.min_dcf(scores, labels) == pytest.approx(0.706, abs=0.03)
    true = 1 / (1 + np.exp(-2 * scores) * 0.7 / 0.3)
    assert metrics.calibration_error(true, labels, 0.3) < 0.01
    assert metrics.calibration_error(np.full(len(labels), 0.5), labels, 0.3) == pytest.approx(0.2)


def test_tied_scores_earn_nothing():
    labels = np.array([False, False, True, True])
    assert metrics.summary(np.zeros(4), labels) == {"eer": 0.5, "min_dcf": 1}
    assert metrics.summary(np.arange(4.0), labels) == {"eer": 0, "min_dcf": 0}
