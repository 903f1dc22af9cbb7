"""Turns a service's exception into a message for the user."""

import re

from django.core.exceptions import ValidationError


def error_text(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    problems = ((field, text) for field, texts in error.message_dict.items() for text in texts)
    return " ".join(re.sub(r"^Must", f"The {field} must", text) for field, text in problems)
