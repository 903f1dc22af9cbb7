import json
from collections.abc import Mapping
from typing import IO, Any, NoReturn

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MAX_CONTAINERS = 500_000  # each takes about thirty times its JSON size in memory


def has_too_many_containers(text: str, most: int) -> bool:
    """Whether the JSON has more than `most` lists and objects. It counts them without parsing."""
    if text.count("[") + text.count("{") <= most:
        return False
    outside_strings = "".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    return outside_strings.count("[") + outside_strings.count("{") > most


def check_container_count(data: str | bytes) -> None:
    text = data if isinstance(data, str) else data.decode(json.detect_encoding(data), "replace")
    if has_too_many_containers(text, MAX_CONTAINERS):
        raise ParseError(f"The JSON holds more than {MAX_CONTAINERS:,} lists and objects.", "invalid_json")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


class JsonParser(JSONParser):
    """Takes UTF-8, 16 or 32, with or without a byte order mark, and says where bad JSON goes wrong."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        check_container_count(body := stream.read())
        try:
            return json.loads(body, parse_constant=_refuse)
        except UnicodeDecodeError as error:
            raise ParseError(f"The body is not UTF-8 (at byte {error.start}).", "invalid_json") from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.", "invalid_json") from None
        except RecursionError:
            raise ParseError("The body's JSON is nested too deeply.", "invalid_json") from None
