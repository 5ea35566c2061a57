"""What a server's list of models says."""

import json
from contextlib import suppress

from frugal_core.backends.server import connections
from frugal_core.backends.server.endpoint import Endpoint
from frugal_core.backends.server.replies import BROKEN
from frugal_core.common.errors import FrugalError


def only_model(endpoint: Endpoint) -> str:
    """The name of the one model that it serves."""
    body = connections.start(endpoint.get("/models")).result()
    try:
        names = [str(model["id"]) for model in json.loads(body)["data"]]
    except BROKEN:
        raise FrugalError(endpoint.describe("its list of models can't be read. Name the model.")) from None
    if len(names) != 1:
        raise FrugalError(f"Name one of the models at {endpoint.url}: {', '.join(names[:10])}.")
    return names[0]


async def root_of(name: str, endpoint: Endpoint) -> str:
    """The weights behind a name, which vLLM and SGLang give as `root`. Empty where the server doesn't say."""
    listing = await endpoint.peek("/models")
    with suppress(*BROKEN):
        models = {model["id"]: model for model in json.loads(listing)["data"]}
        return str((models.get(name) or models[f"{name}:latest"]).get("root") or "")  # Ollama implies that tag.
    return ""
