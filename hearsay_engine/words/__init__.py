"""What was said: Whisper's transcript of the windows that the gate passed. It never moves a score."""
