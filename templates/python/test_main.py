from pathlib import Path

import pytest

from tenon_sdk import Code, TenonError
from tenon_sdk.testing import start_plugin


@pytest.fixture(scope="module")
def tenon():
    with start_plugin(Path(__file__).parent) as client:
        yield client


def test_greets_by_name(tenon):
    assert tenon.call("__NAME__.greet", {"name": "Ada"}) == {"greeting": "Hello, Ada!"}


def test_needs_a_name(tenon):
    with pytest.raises(TenonError) as failure:
        tenon.call("__NAME__.greet")
    assert failure.value.code == Code.INVALID_ARGUMENT
