"""Writes `proto/` from the messages: `python -m trapnest_cli.proto`."""

import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from trapnest.topics import CHANNELS, ROOT, Channel


def documents() -> dict[str, str]:
    """Each file's text, by its path within the folder."""
    payloads = {_payload_name(channel): channel.payload for channel in CHANNELS}
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    schemas = {
        f"schemas/{name}.json": json.dumps(dialect | _draft_7(payload.model_json_schema()), indent=2) + "\n"
        for name, payload in payloads.items()
    }
    return schemas | {"asyncapi.yaml": yaml.safe_dump(_asyncapi(), sort_keys=False, width=120)}


def _payload_name(channel: Channel[Any]) -> str:
    return channel.payload.model_config.get("title") or channel.payload.__name__


def _draft_7(schema: Any) -> Any:
    """The dialect that AsyncAPI reads, and that any language's regular expressions can follow."""
    if isinstance(schema, list):
        return [_draft_7(item) for item in schema]
    if isinstance(schema, dict):
        renamed = {"$defs": "definitions", "prefixItems": "items"}
        return {_draft_7(renamed.get(key, key)): _draft_7(value) for key, value in schema.items()}
    if isinstance(schema, str):
        return r"^[^\s/+#]+$" if r"\p{L}" in schema else schema.replace("#/$defs/", "#/definitions/")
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
        "operations": {f"send{c.name[0].upper()}{c.name[1:]}": _operation(c) for c in CHANNELS},
    }


def _channel(channel: Channel[Any]) -> dict[str, object]:
    name = _payload_name(channel)
    return {
        "address": f"{ROOT}/{channel.path}",
        "parameters": {place: {"description": f"The {place}'s id"} for place in re.findall(r"{(\w+)}", channel.path)},
        "messages": {name: {"payload": {"$ref": f"./schemas/{name}.json"}}},
    }


def _operation(channel: Channel[Any]) -> dict[str, object]:
    return {
        "action": "send",
        "channel": {"$ref": f"#/channels/{channel.name}"},
        "summary": f"From {channel.sender} to {', '.join(channel.receivers) or 'anyone'}",
        "bindings": {"mqtt": {"qos": channel.qos, "retain": channel.retain}},
    }


if __name__ == "__main__":
    for relative, text in documents().items():
        Path("proto", relative).parent.mkdir(parents=True, exist_ok=True)
        Path("proto", relative).write_text(text)
