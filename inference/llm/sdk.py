"""The `openai` client. Importing it takes most of a second, so get one from `transport.openai_client`.

Replies are read as plain JSON: many servers do not follow the SDK's types, and its typed requests cost more.
"""

import json
import re
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import lru_cache
from typing import Any

import httpx2
import openai

from core.cleaning import clean_text
from inference.llm.errors import ErrorReply, InvalidReply, ModelFailure, StatusError, Unreachable

_MAX_DETAIL = 300
_NO_KEY = "none"  # without a key, the SDK would use OPENAI_API_KEY
# Anthropic takes a bearer key for chat completions, but not for its list of models.
_WANTS_ANTHROPIC_HEADERS = re.compile(r"invalid bearer token|x-api-key|anthropic-version", re.IGNORECASE)
_NO_TELEMETRY = {"X-Stainless-Retry-Count": openai.omit, "X-Stainless-Read-Timeout": openai.omit}


class Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The SDK's own would describe this machine, and send OPENAI_* variables to every server."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Recollect"}

    async def send(
        self,
        path: str,
        *,
        timeout: float | None,
        redirects: bool = True,
        headers: Mapping[str, str | openai.Omit] | None = None,
        **body: Any,
    ) -> httpx2.Response:
        """POST, or GET if there is no body. Returns a successful response, which the caller reads and closes."""
        multipart = {"Content-Type": "multipart/form-data"} if body.get("files") else {}
        options: openai.RequestOptions = {
            "headers": {**_NO_TELEMETRY, **multipart, **(headers or {})},
            "timeout": httpx2.Timeout(timeout, connect=min(timeout or 5, 5)),
            "follow_redirects": redirects,
        }
        with self._translate_errors(timeout):
            method = self.post if body else self.get
            return await method(path, cast_to=httpx2.Response, options=options, stream=True, **body)

    async def get_models(self, timeout: float) -> Any:
        try:
            response = await self.send("/models", timeout=timeout)
        except StatusError as refusal:
            if not _WANTS_ANTHROPIC_HEADERS.search(refusal.body):
                raise
            headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit, "X-Api-Key": self.api_key}
            headers["Anthropic-Version"] = "2023-06-01"
            # On a redirect to another host, only the usual header would be left out.
            response = await self.send("/models", timeout=timeout, redirects=False, headers=headers)
        return await self.read_json(response, timeout)

    async def read_json(self, response: httpx2.Response, timeout: float) -> Any:
        with self._translate_errors(timeout):
            async with aclosing(response):
                await response.aread()
        try:
            return self.raise_if_error(response.json())
        except (ValueError, RecursionError):
            raise InvalidReply from None

    def chunks(self, response: httpx2.Response) -> "ChunkStream":
        return ChunkStream(cast_to=object, response=response, client=self)

    def raise_if_error(self, reply: Any) -> Any:
        if isinstance(reply, dict) and (reply.get("error") or reply.get("object") == "error"):
            raise ErrorReply(self.error_detail(reply))
        return reply

    def error_detail(self, body: Any) -> str:
        """The server's message, without the key: OpenAI quotes the ends of a wrong one."""
        if isinstance(body, str) and body.lstrip().startswith("<"):  # a proxy's HTML page
            return ""
        while isinstance(body, dict | list) and body:
            inner = (
                body[0] if isinstance(body, list) else body.get("error") or body.get("message") or body.get("detail")
            )
            body = inner or json.dumps(body)
        text = str(body or "")
        if self.api_key != _NO_KEY:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(self.api_key)}(?![A-Za-z0-9])", "[key]", text)
        text = re.sub(r"\bsk-[\w*.-]{6,}", "[key]", text)
        return clean_text(" ".join(text.split()))[:_MAX_DETAIL]

    @contextmanager
    def _translate_errors(self, timeout: float | None) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            status, detail = error.status_code, self.error_detail(error.body)
            message = f"the server answered with status {status}"
            raise StatusError(message, status, detail, str(error.body), error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
                raise ModelFailure(f"the language model did not answer within {timeout:g} seconds") from None
            raise Unreachable(can_retry=isinstance(cause, httpx2.NetworkError | httpx2.RemoteProtocolError)) from cause


class ChunkStream(openai.AsyncStream[Any]):
    """The SDK's stream fails on keep-alive events, and does not tell a finished reply from a truncated one."""

    _client: Client
    is_done = False

    async def next_chunk(self) -> Any:
        """None when the stream ends or the connection breaks."""
        try:
            return self._client.raise_if_error(await anext(self, None))
        except openai.APITimeoutError:
            raise TimeoutError from None
        except (openai.APIConnectionError, httpx2.HTTPError, OSError):
            return None
        except openai.APIError as error:
            raise ErrorReply(self._client.error_detail(error.body)) from None
        except (ValueError, RecursionError):
            raise InvalidReply from None

    async def _iter_events(self) -> AsyncGenerator[Any, None]:
        async with aclosing(super()._iter_events()) as events:  # type: ignore[type-var]
            async for event in events:
                self.is_done = event.data.startswith("[DONE]")
                if event.event == "error":
                    body = event.json() if event.data.startswith("{") else event.data
                    raise ErrorReply(self._client.error_detail(body) or "no cause given")
                if event.data.strip() and event.event != "ping":
                    yield event


@lru_cache(maxsize=32)
def client(base_url: str, key: str, http_client: httpx2.AsyncClient) -> Client:
    if not (key.isascii() and key.isprintable()):
        raise ModelFailure("the language model's key contains invalid characters")
    try:
        return Client(base_url=base_url, api_key=key.strip() or _NO_KEY, max_retries=0, http_client=http_client)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Unreachable from error
