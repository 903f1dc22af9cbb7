"""Moving data to another workspace. Only the owner may, and a page asks first if the readers would change.

API clients are not asked: by naming the workspace they have chosen its readers.
"""

from collections.abc import Iterable, Mapping

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.text import get_text_list

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, writable_workspace
from accounts.models import Share, User, Workspace


class ReadersChange(ValidationError):
    """The move needs the user's confirmation. `question` says who gains and who loses access."""

    def __init__(self, question: str, *, gains_readers: bool) -> None:
        super().__init__(question)
        self.question, self.gains_readers = question, gains_readers


def readers_of(workspace_ids: Iterable[int]) -> dict[int, set[int]]:
    """Maps each workspace's id to the ids of the users who may read it."""
    readers = {pk: {owner} for pk, owner in Workspace.objects.filter(pk__in=workspace_ids).values_list("pk", "owner")}
    for pk, user in Share.objects.filter(workspace__in=readers).values_list("workspace", "user"):
        readers[pk].add(user)
    return readers


def workspace_choices(scope: Scope, home: int | None = None) -> list[tuple[str, str]]:
    """Form choices (name, label) for a new object, or for one that is now in the workspace `home`."""
    grants = [grant for grant in scope.grants if grant.can_write or grant.workspace_id == home]
    if staying := [grant for grant in grants if grant.workspace_id == home and grant.owner_id != scope.user.pk]:
        return [(staying[0].name, f"{staying[0].name} (shared)")]
    labels = {grant.name: grant.name + " (shared)" * grant.is_shared for grant in grants}
    if not scope.find(DEFAULT_WORKSPACE):
        labels[DEFAULT_WORKSPACE] = DEFAULT_WORKSPACE
    return sorted(labels.items(), key=lambda choice: (choice[0].lower() != DEFAULT_WORKSPACE, choice[0].lower()))


def move_in_form(posted: Mapping[str, object]) -> tuple[str | None, bool]:
    """The workspace that a form asks to move to, if any, and whether the user confirmed that move.

    The field `home` is the object's workspace when the form was shown, so that a stale form does not move it back.
    """
    name = str(posted.get("workspace") or "")
    if not name or name == posted.get("home") or "stay" in posted:
        return None, False
    return name, posted.get("move_to") == name


def _usernames(user_ids: set[int]) -> str:
    return get_text_list(sorted(User.objects.filter(pk__in=user_ids).values_list("username", flat=True)), "and")


def _require_confirmation(user: User, home: Grant, target: Grant, what: str) -> None:
    readers = readers_of([home.workspace_id, target.workspace_id])
    before, after = readers[home.workspace_id], readers[target.workspace_id]
    if target.owner_id != user.pk:  # a guest is not told who the other members are
        effects = [f"Everyone who can read “{target.name}” will be able to read it."]
        effects += [f"Those who can read only “{home.name}” will lose it."] * home.is_shared
        effects.append(f"It will belong to {_usernames({target.owner_id})}, and you will not be able to move it back.")
    else:
        effects = [f"It will become readable by {_usernames(after - before)}."] if after - before else []
        effects += [f"It will no longer be readable by {_usernames(before - after)}."] if before - after else []
    if effects:
        question = " ".join([f"This moves {what} from “{home.name}” to “{target.name}”.", *effects])
        raise ReadersChange(question, gains_readers=target.owner_id != user.pk or bool(after - before))


def destination(scope: Scope, home_id: int, name: str | None, *, what: str, confirm: bool) -> Grant:
    """Checks a move of `what` from `home_id` to the named workspace, and returns that. Call it in a transaction."""
    scope.require_write(home_id)
    home = next(grant for grant in scope.grants if grant.workspace_id == home_id)
    if not name or scope.find(name) == home:
        return home
    if home.owner_id != scope.user.pk:
        raise PermissionDenied(f"Only the owner of “{home.name}” can move something out of it.")
    is_new = not scope.find(name) and name.lower() != DEFAULT_WORKSPACE
    similar = [grant.name for grant in scope.grants if grant.name.lower().endswith(f"/{name.lower()}")]
    if is_new and similar:
        raise ValidationError({"workspace": f"You have no workspace “{name}”. Did you mean “{similar[0]}”?"})
    target = writable_workspace(scope.user, name)
    if not confirm:
        _require_confirmation(scope.user, home, target, what)
    return target
