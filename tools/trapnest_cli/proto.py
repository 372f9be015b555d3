"""`python -m trapnest_cli.proto` writes `proto/`: the topics as AsyncAPI, and each payload's JSON Schema."""

import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from trapnest.topics import CHANNELS, ROOT, Channel

_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_DRAFT_7_KEYWORDS = {"$defs": "definitions", "prefixItems": "items"}
_PORTABLE_NAME_PATTERN = r"^[^\s/+#]+$"  # looser than ours, whose Unicode classes many languages lack


def documents() -> dict[str, str]:
    """Returns each file's text, by its path within the folder."""
    payloads = {_payload_name(channel): channel.payload for channel in CHANNELS}
    texts = {}
    for name, payload in payloads.items():
        schema = _DIALECT | _as_draft_7(payload.model_json_schema())
        texts[f"schemas/{name}.json"] = json.dumps(schema, indent=2) + "\n"
    texts["asyncapi.yaml"] = yaml.safe_dump(_asyncapi(), sort_keys=False, width=120)
    return texts


def _payload_name(channel: Channel[Any]) -> str:
    return channel.payload.model_config.get("title") or channel.payload.__name__


def _as_draft_7(schema: Any) -> Any:
    """Converts pydantic's JSON Schema to draft 7, which is the dialect that AsyncAPI reads."""
    match schema:
        case list():
            return [_as_draft_7(item) for item in schema]
        case dict():
            return {_as_draft_7(_DRAFT_7_KEYWORDS.get(key, key)): _as_draft_7(value) for key, value in schema.items()}
        case str() if r"\p{L}" in schema:
            return _PORTABLE_NAME_PATTERN
        case str():
            return schema.replace("#/$defs/", "#/definitions/")
    return schema


def _asyncapi() -> dict[str, object]:
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Trapnest",
            "version": version("trapnest"),
            "description": "Generated from trapnest.messages and trapnest.topics. Payloads are JSON over MQTT 5.",
        },
        "defaultContentType": "application/json",
        "channels": {channel.name: _channel(channel) for channel in CHANNELS},
        "operations": {_operation_id(channel): _operation(channel) for channel in CHANNELS},
    }


def _channel(channel: Channel[Any]) -> dict[str, object]:
    name = _payload_name(channel)
    parameters = re.findall(r"{(\w+)}", channel.path)
    return {
        "address": f"{ROOT}/{channel.path}",
        "parameters": {parameter: {"description": f"The {parameter}'s id"} for parameter in parameters},
        "messages": {name: {"payload": {"$ref": f"./schemas/{name}.json"}}},
    }


def _operation_id(channel: Channel[Any]) -> str:
    return f"send{channel.name[0].upper()}{channel.name[1:]}"


def _operation(channel: Channel[Any]) -> dict[str, object]:
    return {
        "action": "send",
        "channel": {"$ref": f"#/channels/{channel.name}"},
        "summary": f"From {channel.sender} to {', '.join(channel.receivers) or 'anyone'}",
        "bindings": {"mqtt": {"qos": channel.qos, "retain": channel.retain}},
    }


if __name__ == "__main__":
    for relative, text in documents().items():
        path = Path("proto", relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
