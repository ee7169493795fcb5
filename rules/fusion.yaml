# What each detector may do, and how votes become one probability.

roles:
  speech_gate: gate         # Decides whether there is speech to judge. Always runs.
  screen: vote              # A voter can be demoted to evidence.
  ssl_probe: vote
  ssl_head: vote
  handcrafted: vote
  fine_structure: vote
  replaced_words: raise     # A synthetic word can raise its window's score, and never lowers it.
  second_opinion: suppress  # Its training data is undisclosed. vote gives it a full vote.
  container: routing
  generator: routing
  compression: evidence     # Evidence is shown and never moves the score.
  provenance: evidence      # A file that declares itself generated is at least uncertain.
  enf: evidence
  splice: evidence
  speaker_drift: evidence

prior: 0.3                  # The share of synthetic recordings that the score assumes.

# Where screen and fine_structure find a window plainly real or plainly synthetic, the slow detectors skip it.
# false: they hear every window, as they do when screen has no vote.
cascade: true

# One of the blends below, or best: the one that training found best on out-of-fold scores.
# A voter that a fixed blend leaves out has no weight in it.
# Any blend, and any subset of its voters, is calibrated on those scores when it is first used.
blend: best
blends:
  conditional: {kind: conditional, weights: null}  # Each voter's weight follows the window's conditions.
  fitted: {kind: logit, weights: null}  # null: non-negative weights, fitted with the calibration.
  logits: {kind: logit, weights: {ssl_probe: 0.4, ssl_head: 0.2, handcrafted: 0.1, fine_structure: 0.3}}
  ranks: {kind: rank, weights: {ssl_probe: 0.4, ssl_head: 0.2, handcrafted: 0.1, fine_structure: 0.3}}

second_opinion:
  real_margin: -3           # Below this margin it is confident of real speech, and
  rank_factor: 0.5          # multiplies a blended rank above one half by this.
  synthetic_margin: 3       # Above this margin, a file that the voters call real becomes uncertain.
  vote_weight: 0.5          # With role vote: its margin's weight in the log-odds. Not calibrated.
