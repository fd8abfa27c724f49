import os
import tempfile
from unittest.mock import patch

import pytest


@pytest.fixture(scope="session")
def own_ray():
    """Keeps Ray's files and its token apart from those of the person who runs the tests."""
    # Not under pytest's folder, since a socket's path may have only about 100 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        environment = {
            "RAY_TMPDIR": folder,
            "RAY_AUTH_TOKEN": os.urandom(32).hex(),
            "RAY_worker_niceness": "0",  # or a busy machine would starve them
        }
        with patch.dict(os.environ, environment):
            os.environ.pop("RAY_ADDRESS", None)
            yield folder
