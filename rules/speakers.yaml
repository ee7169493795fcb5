# Who is speaking, and whose speech counts. A likeness is the base-10 logarithm of a likelihood ratio.

same_voice_cosine:    # The usual cosine between two phrases of one voice, where sorting by speaker starts from.
  builtin: 0.4
  ecapa: 0.3          # Not measured.
listed_above: 0       # `similar` lists the recordings with a greater likeness.
watched_above: 1.75   # A speaker is marked as like a voice on the watchlist above this,
grouped_above: 1.75   # and `summary` takes two flagged speakers for one voice above this.
                      # Both rise by 0.25 for every tenfold in the number of voices that are compared.

# For recorders that give each party a channel. The deepest folder that holds a recording decides. Example:
#
# parties:
#   - {folder: /srv/calls, channels: [agent, caller], counts: [caller]}
#
# Without `counts` the channels are only named. A recording with another number of channels is judged whole.
parties: []
