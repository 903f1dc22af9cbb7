import json
from collections.abc import Mapping
from typing import IO, Any, NoReturn

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MOST_CONTAINERS = 500_000  # each takes thirty times its bytes in memory


def is_crowded(text: str, most: int) -> bool:
    """Whether JSON holds more lists and objects than `most`, found without building them."""
    if text.count("[") + text.count("{") <= most:
        return False
    outside_strings = "".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    return outside_strings.count("[") + outside_strings.count("{") > most


def refuse_if_crowded(data: str | bytes) -> None:
    if is_crowded(
        data if isinstance(data, str) else data.decode(json.detect_encoding(data), "replace"), MOST_CONTAINERS
    ):
        raise ParseError(f"The JSON holds more than {MOST_CONTAINERS:,} lists and objects.", "invalid_json")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


class JsonParser(JSONParser):
    """Takes UTF-8, 16 or 32, with or without a byte order mark, and says where bad JSON goes wrong."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        refuse_if_crowded(body := stream.read())
        try:
            return json.loads(body, parse_constant=_refuse)
        except UnicodeDecodeError as error:
            raise ParseError(f"The body is not UTF-8 (at byte {error.start}).", "invalid_json") from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.", "invalid_json") from None
        except RecursionError:
            raise ParseError("The body's JSON is nested too deeply.", "invalid_json") from None
