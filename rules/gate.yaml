# What counts as speech to judge. Neural detectors score silence and music as fake.

min_audible_s: 0.7        # With less sound than this, no voter's score means anything.
voice_probability: 0.5    # Silero's probability above which a 32 ms frame is voice.
min_voice_s: 0.5          # Silero has found speech when it hears this much voice.
veto_below: 0.5           # The speech probe overrules Silero's "yes" below this probability,
rescue_above: 0.7         # and its "no" above this one. Silero alone misses noisy and shouted speech.

# The five cues. They name the reason why a file is gated. Sound that fails the loudness cue,
# or lies under the floor, is gated without asking the probe.
floor_dbfs: -110          # Under the last bit of 16-bit audio.
silence_dbfs: -70         # silence: RMS level.
min_voiced_fraction: 0.05 # unvoiced: share of loud frames with a pitch of 65 to 390 Hz.
min_pitch_deviation: 0.02 # tone: deviation of log F0.
min_loudness_deviation_db: 1.0  # static: deviation of frame loudness. Speech in heavy noise is under 3 dB.
max_flatness: 0.5         # noise: flatness of the long-term spectrum.
