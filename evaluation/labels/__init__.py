"""The instance's own benchmark: labelled questions, replays on them, and refitting."""
