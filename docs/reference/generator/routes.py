"""Every route, with the fields of its request and its response, from the server's OpenAPI schema."""

import json
import re
from collections.abc import Iterator
from types import SimpleNamespace

from starlette.testclient import TestClient

from generator.markdown import Schema, anchor, default_of, docstring, prose, table, type_of, verbatim
from semcomp_serving.http.routes import make_app


def _openapi() -> Schema:
    """That of a server with an index, which has every route. No model is opened."""
    handler = SimpleNamespace(indexes=["index"], served=lambda name: "starter", allowed_hosts=None)
    return TestClient(make_app(handler, scrape=None)).get("/openapi.json").json()


def _description(field: Schema) -> str:
    """A union may have one for each of its members."""
    return prose(field.get("description") or " ".join(one.get("description", "") for one in field.get("anyOf", ())))


def _request(operation: Schema) -> Iterator[str]:
    parameters = (
        [f"`{one['name']}`", one["in"], type_of(one["schema"]), prose(one.get("description"))]
        for one in operation.get("parameters", ())
    )
    yield table(["Parameter", "In", "Type", "Description"], parameters)
    if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        schema = body["schema"]
        yield verbatim(json.dumps(body["example"], ensure_ascii=False))
        fields = sorted(schema["properties"].items(), key=lambda field: field[0] not in schema["required"])
        rows = ([f"`{name}`", type_of(field), default_of(name, schema), _description(field)] for name, field in fields)
        yield table(["Request field", "Type", "Default", "Description"], rows)


def _objects(schema: Schema, undescribed: dict[str, Schema]) -> Iterator[str]:
    """Those that `schema` refers to, at any depth. Each is taken out of `undescribed`, so that it stands once."""
    for name in re.findall(r"#/components/schemas/(\w+)", json.dumps(schema)):
        if found := undescribed.pop(name, None):
            yield f"### `{name}`"
            yield from docstring(found.get("description"))
            rows = ([f"`{key}`", type_of(field), _description(field)] for key, field in found["properties"].items())
            yield table(["Field", "Type", "Description"], rows)
            yield from _objects(found, undescribed)


def blocks() -> Iterator[str]:
    openapi = _openapi()
    undescribed = dict(openapi["components"]["schemas"])
    routes = {
        f"{method.upper()} {path}": operation
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    }
    yield "Bodies are JSON. A running server has this schema at `/openapi.json`, and a page to try it at `/docs`."
    rows = (
        [f"[`{route}`]({anchor(route)})", prose(one.get("description")), "yes" if "security" in one else "no"]
        for route, one in routes.items()
    )
    yield table(["Route", "What it gives", "Needs `$SEMCOMP_API_KEY`, if set, as a bearer token"], rows)
    for route, operation in routes.items():
        yield f"## `{route}`"
        yield from docstring(operation.get("description"))
        yield from _request(operation)
        if response := operation["responses"]["200"].get("content", {}).get("application/json"):
            yield f"Response: {type_of(response['schema'])}."
            yield from _objects(response["schema"], undescribed)
    error = {"$ref": "#/components/schemas/Error"}
    yield "## Errors"
    yield f"A response with a status of 400 or more is an {type_of(error)}."
    yield from _objects(error, undescribed)
