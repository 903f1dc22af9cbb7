"""Image models: any server with OpenAI's images API. Each model has a circuit breaker of its own."""

import asyncio
import base64
import ipaddress
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace

import httpx2
from django.conf import settings

from inference import metering
from inference.llm import configuration, transport
from inference.llm.configuration import Endpoint
from inference.llm.errors import ModelFailure, Rejected, StatusError
from inference.llm.retries import circuit_breaker
from inference.metering import Outcome
from inference.tokens import Usage, reported_count

OPENAI_MODEL = "gpt-image-2.6-flare"
MAX_IMAGE_BYTES = 10 * 2**20  # as base64, it still fits a line of an export
_TOO_LARGE = f"sent an image of more than {MAX_IMAGE_BYTES // 2**20} MB"
_HINTS = {401: "; check its key", 404: "; check RECOLLECT_IMAGE_URL and RECOLLECT_IMAGE_MODELS"}


class ImageFailure(ModelFailure):
    """No image came back. The message follows the model's name."""


class ImageRejected(ImageFailure, Rejected):
    pass


@dataclass(frozen=True)
class ImageData:
    content: bytes = field(repr=False)
    format: str  # png, jpeg or webp


def detect_format(content: bytes) -> str | None:
    """Checks the signature and the end of the file, to reject HTML pages and truncated images."""
    if content.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") and b"IEND\xaeB`\x82" in content[-1024:]:
        return "png"
    if content.startswith(b"\xff\xd8\xff") and b"\xff\xd9" in content[-1024:]:
        return "jpeg"
    is_complete = int.from_bytes(content[4:8], "little") + 8 <= len(content)
    return "webp" if content.startswith(b"RIFF") and content[8:15] == b"WEBPVP8" and is_complete else None


def endpoints() -> tuple[Endpoint, ...]:
    """The models, in the order to try them. The language model's key goes only to the language model's server."""
    url, key, names = settings.RECOLLECT_IMAGE_URL, settings.RECOLLECT_IMAGE_KEY, settings.RECOLLECT_IMAGE_MODELS
    if url:
        shared = (each.api_key for each in configuration.from_environment() if each.base_url == url)
        key = key or next(shared, "")
        default = OPENAI_MODEL if url == configuration.OPENAI else ""  # other servers have a default of their own
        return tuple(Endpoint(url, key, name) for name in names or [default])
    if key or not names:  # a key with no address could be for any server
        return ()
    return tuple(replace(server, name=name) for server in configuration.endpoints()[:1] for name in names)


async def generate_image(
    endpoint: Endpoint, prompt: str, *, size: str = "", original: ImageData | None = None, seconds: float
) -> ImageData:
    """Generates an image, or edits `original`. There is no retry, since every attempt may be billed."""
    # Without response_format, which OpenAI's newer models refuse.
    body = {name: value for name, value in {"model": endpoint.name, "prompt": prompt, "size": size}.items() if value}
    try:
        with circuit_breaker(endpoint):
            return await _generate(endpoint, body, original, seconds)
    except ImageFailure:
        raise
    except ModelFailure:
        raise ImageFailure("keeps failing, and is left alone for a moment") from None


async def _generate(endpoint: Endpoint, body: dict[str, str], original: ImageData | None, seconds: float) -> ImageData:
    try:
        async with asyncio.timeout(seconds):
            content = await _image_bytes(endpoint, await _request(endpoint, body, original))
    except ImageFailure:
        raise
    except StatusError as error:
        status, hint = error.status, _HINTS.get(error.status, "")
        if status in Rejected.STATUSES:
            detail = error.detail.rstrip(".") or f"status {status}"
            raise ImageRejected(f"refused the request ({detail}){hint}", status) from None
        raise ImageFailure(f"answered with status {status}{hint}") from None
    except TimeoutError:
        raise ImageFailure(f"did not answer within {seconds:.0f} seconds") from None
    except (ModelFailure, httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError):
        raise ImageFailure("could not be reached") from None
    if content is None or len(content) > MAX_IMAGE_BYTES:
        raise ImageFailure(_TOO_LARGE)
    if not (kind := detect_format(content)):
        raise ImageFailure("sent something that is not a PNG, JPEG or WebP image")
    return ImageData(content, kind)


async def _request(endpoint: Endpoint, body: dict[str, str], original: ImageData | None) -> bytes:
    client = await transport.openai_client(endpoint.base_url, endpoint.api_key)
    path, files = "/images/generations", None
    if original:
        path = "/images/edits"
        files = {"image": (f"image.{original.format}", original.content, f"image/{original.format}")}
    outcome, usage = Outcome.FAILED, Usage()
    try:
        response = await client.send(path, body=body, files=files, timeout=None, redirects=False)
        if (reply := await transport.read_limited(response, 2 * MAX_IMAGE_BYTES)) is None:
            raise ImageFailure(_TOO_LARGE)
        outcome = Outcome.DONE
        with suppress(AttributeError, RecursionError, ValueError):  # few servers count tokens; none are estimated
            reported = json.loads(reply).get("usage")
            usage = Usage(reported_count(reported, "input_tokens") or 0, reported_count(reported, "output_tokens") or 0)
        return reply
    finally:
        await metering.record(endpoint.name, outcome, usage)


async def _image_bytes(endpoint: Endpoint, reply: bytes) -> bytes | None:
    try:
        image = json.loads(reply)["data"][0]
        source = image.get("b64_json") or image["url"]
        if image.get("b64_json") or source.startswith("data:"):
            return base64.b64decode(source.rpartition(",")[2])
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ImageFailure("sent a reply that holds no image") from None
    server = httpx2.URL(f"{endpoint.base_url}/")
    address = server.join(source)
    if (address.scheme, address.netloc) != (server.scheme, server.netloc) and not await _is_public(address):
        raise ImageFailure("sent a link that leads neither to its own server nor to a public https address")
    timeouts = {"timeout": httpx2.Timeout(None, connect=5).as_dict()}
    request = httpx2.Request("GET", address, headers={"User-Agent": "Recollect"}, extensions=timeouts)
    response = await transport.async_client().send(request, stream=True)  # without the key, and without redirects
    content = await transport.read_limited(response, MAX_IMAGE_BYTES)
    if not response.is_success:
        raise ImageFailure(f"sent a link that answers with status {response.status_code}")
    return content


async def _is_public(address: httpx2.URL) -> bool:
    """HTTPS guards against DNS rebinding: a private host has no certificate for a public name."""
    if address.scheme != "https":
        return False
    found = await asyncio.get_running_loop().getaddrinfo(address.raw_host, None)
    return all(ipaddress.ip_address(entry[4][0]).is_global for entry in found)
