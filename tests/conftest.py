import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The third-party test data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the test data in {folder}")
    return folder
