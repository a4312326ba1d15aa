from store.archive import decoded, index, passages, vocabulary  # noqa: F401
