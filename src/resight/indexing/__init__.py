"""Discovery of files, the worker pipeline and progress."""
