"""The errors that Resight raises. Each message is one line that names the cause and the remedy."""


class ResightError(Exception):
    """Anything that the caller can put right."""


class UsageError(ResightError):
    """The call itself is wrong, whatever the files hold."""


class InputError(ResightError):
    """A file that was named is missing, or a topics, qrels, run or vocabulary file cannot be understood."""


class MediaError(ResightError):
    """A picture or video cannot be read, or is past a limit."""


class ExampleError(ResightError):
    """An example, its box or its mask gives nothing to search for."""


class StoreError(ResightError):
    """The index is missing, damaged, too new, busy or cannot be written."""


class ClusterError(ResightError):
    """A cluster cannot be reached, or a part of it keeps failing."""


# What can be wrong with one of many questions, and so costs only that one.
QUESTION_ERRORS = (ExampleError, InputError, MediaError, UsageError)
