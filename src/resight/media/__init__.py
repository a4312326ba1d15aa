"""Pictures, video, shots and key frames: the only code that opens users' media."""
