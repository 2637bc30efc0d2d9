import sys

import pytest
from huggingface_hub import constants, hf_api

from support.hub import running_hub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The client reads its variables on import, which has happened; a new process reads the environment."""
    with running_hub() as started:
        monkeypatch.chdir(tmp_path)
        for name, value in {"HF_ENDPOINT": started.url, "HF_HOME": tmp_path / "hf", "HF_HUB_OFFLINE": 0}.items():
            monkeypatch.setenv(name, str(value))
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, started.url)
        settings = {"ENDPOINT": started.url, "HUGGINGFACE_CO_URL_TEMPLATE": files, "HF_HUB_OFFLINE": False}
        for name, value in (settings | {"HF_HUB_CACHE": str(tmp_path / "hf" / "hub")}).items():
            monkeypatch.setattr(constants, name, value)
        # Both libraries keep a client, with the address that it was made with.
        monkeypatch.setattr(hf_api.api, "endpoint", started.url)
        if theirs := sys.modules.get("transformers.utils.hub"):
            monkeypatch.setattr(theirs, "_hf_api", None)
        yield started
