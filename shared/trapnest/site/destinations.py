"""The site file's sections for the systems that the connector feeds. Only the office knows of them."""

from base64 import b64decode
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from trapnest.coded_text import coded
from trapnest.site.section import MASK, AnyCase, Id, Section

ChangeKind = Literal["visit", "correction", "collection", "alert", "bird", "sighting"]


def _check_web_url(text: str) -> str:
    return _check_url(text, ("http", "https"), example="https://example.org/eggs")


def _check_broker_url(text: str) -> str:
    return _check_url(text, ("mqtt", "mqtts"), example="mqtt://user:password@192.168.1.20:1883")


def _check_url(text: str, schemes: tuple[str, ...], example: str) -> str:
    try:
        url = urlsplit(text)
        if url.scheme in schemes and url.hostname and url.port != 0 and text.isprintable():
            return text
    except ValueError:  # its words may quote a password
        pass
    raise ValueError(
        coded(
            "site.bad_url",
            "write an address such as {example}. In a password, write / as %2F and # as %23",
            example=example,
        )
    )


def _signing_key(secret: SecretStr) -> bytes:
    encoded = secret.get_secret_value().removeprefix("whsec_")
    return b64decode(encoded.rstrip("=") + "==")  # people leave the padding off, and too much does no harm


def _check_signing_secret(secret: SecretStr) -> SecretStr:
    try:
        if secret.get_secret_value() == MASK or _signing_key(secret):
            return secret
    except ValueError:
        pass
    raise ValueError(
        coded(
            "site.bad_webhook_secret",
            "a secret is whsec_ and then Base64. Make one with: echo whsec_$(openssl rand -base64 32)",
        )
    )


def _singular(word: object) -> object:
    return word.strip().lower().removesuffix("s") if isinstance(word, str) else word


WebAddress = Annotated[str, Field(max_length=2000, repr=False), AfterValidator(_check_web_url)]
SiteName = Annotated[
    Id, Field(description="Keeps two farms apart in that system. If it is changed, everything is created there again")
]


class Webhook(Section):
    """An HTTP server that gets each change in the record as a signed POST."""

    url: WebAddress = Field(description="Where to post. It must begin with https:// unless it is on the farm's network")
    secret: Annotated[SecretStr, AfterValidator(_check_signing_secret)] = Field(
        description="The key that signs each request: whsec_ and then Base64"
    )
    events: list[Annotated[ChangeKind, BeforeValidator(_singular)]] = Field(
        ["visit", "correction", "collection", "alert"], min_length=1, description="The kinds of change that it gets"
    )

    @property
    def key(self) -> bytes:
        return _signing_key(self.secret)


class FarmOS(Section):
    """A farmOS server that gets the birds and their eggs."""

    url: WebAddress = Field(description="The address of its front page")
    client_id: str = Field("farm", max_length=200, description="The OAuth client that Trapnest signs in as")
    client_secret: SecretStr | None = Field(None, description="That client's secret. With no username, it is the login")
    username: str = Field("", max_length=200, description="A farmOS user to sign in as, with the password")
    password: SecretStr | None = None
    scope: Annotated[str, AnyCase] = Field("farm_manager", max_length=200, description="The OAuth scope to ask for")
    site_name: SiteName = "farm"

    @model_validator(mode="after")
    def _require_login(self) -> Self:
        secret = self.password if self.username else self.client_secret
        if not secret:
            raise ValueError(
                coded("site.no_farmos_login", "give a client_id and its client_secret, or a username and password")
            )
        return self


class HomeAssistant(Section):
    """A Home Assistant that shows the nests, through MQTT discovery."""

    url: Annotated[str, AfterValidator(_check_broker_url)] = Field(
        max_length=2000, repr=False, description="The MQTT broker that Home Assistant uses"
    )
    discovery_prefix: str = Field(
        "homeassistant",
        pattern=r"^[\w.-]+(/[\w.-]+)*$",
        max_length=100,
        description="The discovery prefix that is set in Home Assistant",
    )
    site_name: SiteName = "farm"
