# From a score to a verdict, and what the daemon does next.

flag_above: 0.8     # synthetic. A false alarm costs four misses, so flagging pays above 4 / (4 + 1).
review_above: 0.3   # uncertain. Above the prior, the evidence leans towards synthesis.

transcribe: []      # Verdicts that the daemon transcribes unasked, such as [synthetic, uncertain].

# Actions run once for each new full verdict. There are none by default. Examples:
#
# actions:
#   quarantine: {verdicts: [synthetic], copy_to: /srv/hearsay/flagged}
#   ticket: {verdicts: [synthetic, failed], command: [/usr/local/bin/ticket, "{verdict}", "{path}"]}
#   notify: {verdicts: [synthetic], webhook: "https://alerts.example.org/hearsay"}
#   alert: {verdicts: [synthetic], provisional: true, webhook: "https://alerts.example.org/live"}
#                                                           # Also during a call, and then not again.
#   repeat: {voices: ["*"], copy_to: /srv/hearsay/watched}  # Names on the watchlist; "*" is any of them.
#
# An action with both `verdicts` and `voices` runs when both hold.
actions: {}
action_timeout_s: 30    # A command or webhook that takes longer, from start to end, has failed.
action_retry_s: 10      # The first wait after a failure. It doubles each time, up to an hour.
action_attempts: 30     # About a day of tries. After that the action is recorded as failed.
action_lanes: 4         # How many files one action may work on at once. 1 keeps them in order.
