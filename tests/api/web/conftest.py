import pytest
from fastapi.testclient import TestClient

from nightfold.api import Nightfold
from nightfold.api.rest import create_app


@pytest.fixture
def service(vault):
    with Nightfold(vault, settings={"model": "none"}) as service:
        yield service


@pytest.fixture
def client(service):
    """Asks as a browser does, and follows redirects."""
    with TestClient(create_app(service), base_url="http://localhost:8765", headers={"Accept": "text/html"}) as client:
        yield client
