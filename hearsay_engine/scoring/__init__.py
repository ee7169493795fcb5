"""One pass over a recording, and the decision that it leads to."""
