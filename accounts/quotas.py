"""An API key's rate limit and token budget. They are loaded with the key, so a key without limits costs no query."""

from datetime import timedelta

from rest_framework.exceptions import Throttled

from accounts import counters
from accounts.models import User

_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)


def tokens_spent(key_id: int) -> counters.Count:
    return counters.read(f"tokens:{key_id}")


def count_request(user: User) -> None:
    """Counts one request, or raises Throttled."""
    if (limits := user.key_limits) is None:
        return
    if (budget := limits.tokens_per_day) and (spent := tokens_spent(limits.key_id)).used >= budget:
        raise Throttled(spent.seconds_left, f"This key has spent its {budget:,} tokens a day.", "token_budget_spent")
    if limit := limits.requests_per_minute:
        count = counters.add_volatile(name=f"requests:{limits.key_id}", window=_MINUTE)
        if count.used > limit:
            problem = f"This key is past its limit of requests a minute, which is {limit:,}."
            raise Throttled(count.seconds_left, problem, "rate_limit_exceeded")


def spend(*, user: User, tokens: int) -> None:
    """Called after the answer, when its length is known. So a day's last answer may exceed the budget."""
    if tokens and (limits := user.key_limits) and limits.tokens_per_day:
        counters.add(name=f"tokens:{limits.key_id}", window=_DAY, amount=tokens)
