"""Makes the small encoder: w2v-BERT's first four layers, cut to a thirteenth and tuned to follow them.

    python -m recipes.small_encoder CACHE MANIFEST... [--most-views N]

CACHE is the one that `hearsay train` fills from the same arguments. No label is read. The shipped probe only
says which directions of the encoder's states matter most.
"""
