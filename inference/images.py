"""Image models: any server with OpenAI's images API. Each model has a circuit breaker of its own."""

import asyncio
import base64
import ipaddress
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
from django.conf import settings

from inference import metering
from inference.llm import configuration, transport
from inference.llm.configuration import Endpoint
from inference.llm.errors import ModelFailure, Rejected
from inference.llm.retries import guarded
from inference.metering import Outcome
from inference.tokens import Usage, counted

LARGEST = 10 * 2**20  # as base64, it still fits a line of an export
_LARGEST_REPLY = 2 * LARGEST
_REFUSALS = (400, 404, 413, 422)
_HINTS = {401: "; check its key", 404: "; check RECOLLECT_IMAGE_URL and RECOLLECT_IMAGE_MODELS"}


class ImageFailure(ModelFailure):
    """No image came back. The message follows the model's name."""


class Refused(ImageFailure, Rejected):
    pass


@dataclass(frozen=True)
class Picture:
    content: bytes = field(repr=False)
    format: str  # png, jpeg or webp


def format_of(content: bytes) -> str | None:
    """By how the bytes begin and end, so that neither a page of HTML nor half a file passes."""
    if content.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") and b"IEND\xaeB`\x82" in content[-1024:]:
        return "png"
    if content.startswith(b"\xff\xd8\xff") and b"\xff\xd9" in content[-1024:]:
        return "jpeg"
    is_whole = int.from_bytes(content[4:8], "little") + 8 <= len(content)
    return "webp" if content.startswith(b"RIFF") and content[8:15] == b"WEBPVP8" and is_whole else None


def endpoints() -> tuple[Endpoint, ...]:
    """The models, in the order to try them. The language model's key goes only to the language model's server."""
    url, key, names = settings.RECOLLECT_IMAGE_URL, settings.RECOLLECT_IMAGE_KEY, settings.RECOLLECT_IMAGE_MODELS
    if url:
        shared = (each.api_key for each in configuration.from_environment() if each.base_url == url)
        key = key or next(shared, "")
        return tuple(Endpoint(url, key, name) for name in names or [""])
    if key or not names:  # a key with no address could be for any server
        return ()
    return tuple(replace(server, name=name) for server in configuration.endpoints()[:1] for name in names)


async def draw(
    endpoint: Endpoint, prompt: str, *, size: str = "", original: Picture | None = None, seconds: float
) -> Picture:
    """A new picture, or `original` changed. It is asked for once, since every try may be paid for."""
    # Without response_format, which OpenAI's newer models refuse.
    given = {name: value for name, value in {"model": endpoint.name, "prompt": prompt, "size": size}.items() if value}
    try:
        with guarded(endpoint):
            return await _draw(endpoint, given, original, seconds)
    except ImageFailure:
        raise
    except ModelFailure:
        raise ImageFailure("keeps failing, and is left alone for a moment") from None


async def _draw(endpoint: Endpoint, given: dict[str, str], original: Picture | None, seconds: float) -> Picture:
    try:
        async with asyncio.timeout(seconds):
            content = await _content(endpoint, await _ask_metered(endpoint, given, original))
    except TimeoutError:
        raise ImageFailure(f"did not answer within {seconds:.0f} seconds") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError):
        raise ImageFailure("could not be reached") from None
    if content is None or len(content) > LARGEST:
        raise ImageFailure(f"sent an image of more than {LARGEST // 2**20} MB")
    if not (kind := format_of(content)):
        raise ImageFailure("sent something that is not a PNG, JPEG or WebP image")
    return Picture(content, kind)


async def _send(method: str, url: str | httpx2.URL, key: str = "", **body: Any) -> httpx2.Response:
    headers = {"User-Agent": "Recollect"} | ({"Authorization": f"Bearer {key}"} if key else {})
    timeouts = {"timeout": httpx2.Timeout(None, connect=5).as_dict()}
    request = httpx2.Request(method, url, headers=headers, extensions=timeouts, **body)
    return await transport.async_client().send(request, stream=True, follow_redirects=False)


async def _ask_metered(endpoint: Endpoint, given: dict[str, str], original: Picture | None) -> bytes:
    """Few image servers count tokens, and none are estimated for those that do not."""
    outcome, usage = Outcome.FAILED, Usage()
    try:
        reply, outcome = await _ask(endpoint, given, original), Outcome.DONE
        with suppress(AttributeError, RecursionError, ValueError):
            reported = json.loads(reply).get("usage")
            usage = Usage(counted(reported, "input_tokens") or 0, counted(reported, "output_tokens") or 0)
        return reply
    finally:
        await metering.arecord(endpoint.name, outcome, usage)


async def _ask(endpoint: Endpoint, given: dict[str, str], original: Picture | None) -> bytes:
    url, key = f"{endpoint.base_url}/images", endpoint.api_key.strip()
    if original:
        file = (f"image.{original.format}", original.content, f"image/{original.format}")
        response = await _send("POST", f"{url}/edits", key, data=given, files={"image": file})
    else:
        response = await _send("POST", f"{url}/generations", key, json=given)
    body, status = await transport.read_within(response, _LARGEST_REPLY), response.status_code
    if body is None:
        raise ImageFailure(f"sent an image of more than {LARGEST // 2**20} MB")
    if response.is_success:
        return body
    if status in _REFUSALS:
        detail = transport.error_detail(body[:10_000].decode(errors="replace"), key).rstrip(".")
        raise Refused(f"refused the request ({detail or f'status {status}'}){_HINTS.get(status, '')}", status)
    raise ImageFailure(f"answered with status {status}{_HINTS.get(status, '')}")


async def _content(endpoint: Endpoint, reply: bytes) -> bytes | None:
    try:
        image = json.loads(reply)["data"][0]
        given = image.get("b64_json") or image["url"]
        if image.get("b64_json") or given.startswith("data:"):
            return base64.b64decode(given.rpartition(",")[2])
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ImageFailure("sent a reply that holds no image") from None
    server = httpx2.URL(f"{endpoint.base_url}/")
    address = server.join(given)
    if (address.scheme, address.netloc) != (server.scheme, server.netloc) and not await _is_public(address):
        raise ImageFailure("sent a link that leads neither to its own server nor to a public https address")
    response = await _send("GET", address)
    content = await transport.read_within(response, LARGEST)
    if not response.is_success:
        raise ImageFailure(f"sent a link that answers with status {response.status_code}")
    return content


async def _is_public(address: httpx2.URL) -> bool:
    """The name may resolve otherwise a moment later, but no private host has a certificate for it."""
    if address.scheme != "https":
        return False
    found = await asyncio.get_running_loop().getaddrinfo(address.raw_host, None)
    return all(ipaddress.ip_address(entry[4][0]).is_global for entry in found)
