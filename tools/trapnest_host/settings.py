"""The `TRAPNEST_` variables that commands read for themselves, and the form in which they pass settings to services.

The services' own settings are in `trapnest.settings`.
"""

import os
from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings

from trapnest.settings import PREFIX, ServiceSettings

SettingValues = dict[str, str]
"""Settings as text, by their variables' names without the prefix, such as MQTT_URL."""


class CommandSettings(BaseSettings):
    """The variables that stand in for a command's options, and the place where servers are installed."""

    model_config = ServiceSettings.model_config

    data: Path | None = Field(None, description="The default of --data")
    cache: Path | None = Field(None, description="The folder in which the servers' programs are installed")
    mqtt_url: str | None = Field(None, repr=False, description="The default of `up --mqtt`")
    redis_url: str | None = Field(None, repr=False, description="The default of `up --redis`")
    pixels_url: str | None = Field(None, repr=False, description="The default of `up --pixels`")
    postgres_url: str | None = Field(None, repr=False, description="The default of `up --postgres`")


def variable_name(setting: str) -> str:
    """Returns the environment variable of a setting, which may be named in either case."""
    return PREFIX + setting.upper()


def url_setting(server: str) -> str:
    """Returns the name of the setting that holds a server's address, such as REDIS_URL for `redis`."""
    return f"{server.upper()}_URL"


def values_in_environment() -> SettingValues:
    """Returns every setting in this process's environment. An empty variable counts as unset."""
    return {name.removeprefix(PREFIX): value for name, value in os.environ.items() if name.startswith(PREFIX) and value}
