import pytest


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Write a file in a folder of its own, so that Hypothesis may reuse the fixture."""

    def write(name, content):
        path = tmp_path_factory.mktemp("scoring") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
