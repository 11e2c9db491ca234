import pkgutil
from typing import get_type_hints

import pytest

from parity.diagnose import requests as of_diagnosis
from parity.model import requests as of_models
from parity.search import requests as of_the_search

JOBS = [
    each
    for module in (of_diagnosis, of_models, of_the_search)
    for each in vars(module).values()
    if hasattr(each, "handler")
]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)
def test_a_handler_takes_its_job_and_returns_its_reply(job):
    """mypy cannot follow a handler's name."""
    assert list(get_type_hints(pkgutil.resolve_name(job.handler)).values()) == [job, job.reply_type()]
