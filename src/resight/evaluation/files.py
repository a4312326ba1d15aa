"""Reading the text files of an evaluation."""

import json
from pathlib import Path

from resight.errors import InputError


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        # Honours the byte-order marks that Notepad and PowerShell write.
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error
