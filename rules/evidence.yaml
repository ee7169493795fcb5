# When an evidence detector says that it found something. None of these moves the score.

compression_probability: 0.8  # Probability of lossy coding, at even odds.
hum_prominence_db: 5          # Median height of a mains line over its neighbours, in 2 s frames,
hum_short_db: 7               # plus this over the square root of the number of frames.
hum_stable_hz: 0.1            # Mains frequency wanders less than this; more suggests another source.
click_ratio: 6.5              # A click's prediction error over the largest within 20 ms.
dc_jump_ratio: 8              # A step in the 100 ms mean over the usual variation on either side.
dc_jump_floor: 0.01           # The smallest step worth naming, as a share of the RMS level.
generator_confidence: 0.8     # A generator is named when the name is this likely to be right.
watermark_above: 0.9          # Perth's confidence in a window. Its makers' 0.5 lets some real speech through.
drift_cosine:                 # The voice has changed when the speech before and after is less alike.
  builtin: 0.5
  ecapa: 0.15

# A file declares itself generated when a tag gives one of these as its maker. Case does not matter.
generators:
  [ElevenLabs, Eleven Labs, PlayHT, Play.ht, Resemble AI, Murf, WellSaid, Speechify, LOVO, Cartesia, Hume AI,
   Fish Audio, MiniMax, CosyVoice, Coqui, XTTS, Piper TTS, Kokoro TTS, F5-TTS, OpenAI, NotebookLM, Amazon Polly,
   Google Text-to-Speech, Azure Speech, Balabolka, NaturalReader, TTSMaker, VOICEVOX, eSpeak, HeyGen, Synthesia,
   Suno, Udio]
