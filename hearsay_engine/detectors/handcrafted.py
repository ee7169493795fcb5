"""Named acoustic features into gradient-boosted trees."""

from hearsay_engine.acoustics.voice_features import voice_features
from hearsay_engine.detectors.tree_voter import TreeVoter


class Handcrafted(TreeVoter):
    name = "handcrafted"
    hears = "doubted"
    subject = "The acoustic features put"
    features = staticmethod(voice_features)
