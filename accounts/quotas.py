"""A key's rate limit and token budget. They come with the key's own row, so a key without any costs no query."""

from datetime import timedelta

from rest_framework.exceptions import Throttled

from accounts import counters
from accounts.models import User

_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)


def tokens_spent(key_id: int) -> counters.Count:
    return counters.read(f"tokens:{key_id}")


def admit(user: User) -> None:
    """Counts one request, or raises Throttled."""
    if (limits := user.key_limits) is None:
        return
    if (budget := limits.tokens_per_day) and (spent := tokens_spent(limits.key_id)).used >= budget:
        raise Throttled(spent.seconds_left, f"This key has spent its {budget:,} tokens a day.", "token_budget_spent")
    if most := limits.requests_per_minute:
        made = counters.add_in_passing(name=f"requests:{limits.key_id}", window=_MINUTE)
        if made.used > most:
            problem = f"This key is past its limit of requests a minute, which is {most:,}."
            raise Throttled(made.seconds_left, problem, "rate_limit_exceeded")


def spend(*, user: User, tokens: int) -> None:
    """After the answer, whose length is not known before. So the last one of a day may pass the budget."""
    if tokens and (limits := user.key_limits) and limits.tokens_per_day:
        counters.add(name=f"tokens:{limits.key_id}", window=_DAY, amount=tokens)
