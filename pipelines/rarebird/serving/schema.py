"""The OpenAPI schema. It lists the fields of the model in service, so it is made anew for each request."""

from typing import Any

import pyarrow as pa

from rarebird import __version__
from rarebird.model.scoring import no_results
from rarebird.serving.champion import Champion

MAX_BODY_BYTES = 4 << 20
MOST_REASONS = 20
VERSION_HEADER = "Rarebird-Model-Version"

type Schema = dict[str, Any]

_CELL = ["number", "string", "boolean", "null"]
_REFUSALS = {
    "400": "The body is not JSON.",
    "422": "A field is absent or cannot be read. Nothing was recorded.",
    "503": "The state cannot be saved. Send the request again.",
}


def _object(properties: Schema, required: list[str] | None = None) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties) if required is None else required}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _one_or_list(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


def _json(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _json_type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "integer"
    return "number" if pa.types.is_floating(kind) else "boolean" if pa.types.is_boolean(kind) else "string"


def _components(champion: Champion) -> Schema:
    model, row_id, label = champion.scorer.model, champion.row_id, champion.label
    fields = {name: {"type": _CELL, "description": model.encoding.types[name].name} for name in champion.columns}
    ids = {row_id: {"type": _CELL, "description": "row id"}} if row_id else {}
    labels = {label: {"type": _CELL[:-1], "examples": champion.scorer.classes}}
    results: Schema = {name: {"type": _json_type(column.type)} for name, column in no_results(model, 0).items()}
    results["prediction"]["enum"] = champion.scorer.classes
    labelled = [
        _object(ids | fields | labels, [*champion.event_columns, label]),
        *([_object(ids | labels)] if ids else []),
    ]
    place = {"field": {"type": ["string", "null"]}, "row": {"type": ["integer", "null"], "description": "From 0."}}
    return {
        "Row": _object(ids | fields, list(fields)),
        "Label": {"anyOf": labelled},
        "Score": _object(results),
        "Refusal": _object({"detail": {"type": "string"}} | place, ["detail"]),
    }


def _post(name: str, summary: str, body: str, answer: Schema, needs_token: bool) -> Schema:
    refusals = _REFUSALS | ({"401": "The token is absent or wrong."} if needs_token else {"403": "Sent by a web page."})
    version = {VERSION_HEADER: {"description": "The model that answered.", "schema": {"type": "string"}}}
    return {
        "operationId": name,
        "summary": summary,
        "security": [{"token": []}] if needs_token else [],
        "requestBody": _json("One row, or a list of them.", _one_or_list(_named(body))) | {"required": True},
        "responses": {
            "200": answer | {"headers": version},
            "413": {"description": f"The body is over {MAX_BODY_BYTES:,} bytes."},
            **{status: _json(meaning, _named("Refusal")) for status, meaning in refusals.items()},
        },
    }


def describe(champion: Champion, needs_token: bool) -> Schema:
    scores = _json("One score for each row, in order.", _one_or_list(_named("Score")))
    score = _post("score", "Score rows, and add them to the history", "Row", scores, needs_token)
    score["parameters"] = [
        {
            "name": "reasons",
            "in": "query",
            "description": "Add reason_N and effect_N for so many of the columns that contribute most.",
            "schema": {"type": "integer", "minimum": 0, "maximum": MOST_REASONS, "default": 0},
        }
    ]
    counts = {name: {"type": "integer"} for name in ("n_labels", "n_ignored")}
    counted = _json("A label is ignored if the history has no event with its id.", _object(counts))
    labels = _post("labels", "Add labels to the history", "Label", counted, needs_token)
    status = _object({"status": {"enum": ["ok", "stale"]}, "version": {"type": "string"}})
    health = {"operationId": "health", "responses": {"200": _json("Stale if a newer model does not load.", status)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "rarebird", "version": __version__, "description": f"Model version {champion.version}."},
        "paths": {"/score": {"post": score}, "/labels": {"post": labels}, "/health": {"get": health}},
        "components": {
            "schemas": _components(champion),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
