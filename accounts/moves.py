"""The rule for moving something to another workspace: only its owner may, and a page asks if its readers would change.

A program that names the workspace has chosen its readers, as it does when it writes there.
"""

from collections.abc import Iterable, Mapping

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.text import get_text_list

from accounts.access import DEFAULT_WORKSPACE, Grant, Scope, writable_workspace
from accounts.models import Share, User, Workspace


class ReadersChange(ValidationError):
    """A move that waits for the user's yes. `question` says who gains and who loses access."""

    def __init__(self, question: str, *, gains_readers: bool) -> None:
        super().__init__(question)
        self.question, self.gains_readers = question, gains_readers


def readers_of(workspace_ids: Iterable[int]) -> dict[int, set[int]]:
    """The ids of the users who may read each."""
    readers = {pk: {owner} for pk, owner in Workspace.objects.filter(pk__in=workspace_ids).values_list("pk", "owner")}
    for pk, user in Share.objects.filter(workspace__in=readers).values_list("workspace", "user"):
        readers[pk].add(user)
    return readers


def workspace_choices(scope: Scope, home: int | None = None) -> list[tuple[str, str]]:
    """The name and label of each workspace for something new, or for something that is now in `home`."""
    grants = [grant for grant in scope.grants if grant.can_write or grant.workspace_id == home]
    if staying := [grant for grant in grants if grant.workspace_id == home and grant.owner_id != scope.user.pk]:
        return [(staying[0].name, f"{staying[0].name} (shared)")]
    labels = {grant.name: grant.name + " (shared)" * grant.is_shared for grant in grants}
    if not scope.find(DEFAULT_WORKSPACE):
        labels[DEFAULT_WORKSPACE] = DEFAULT_WORKSPACE
    return sorted(labels.items(), key=lambda choice: (choice[0].lower() != DEFAULT_WORKSPACE, choice[0].lower()))


def chosen_in_form(posted: Mapping[str, object]) -> tuple[str | None, bool]:
    """The workspace that a form asks to move to, if any, and whether the user said yes to that very move.

    `home` is where the thing was when the form was shown, so a stale form does not move it back.
    """
    name = str(posted.get("workspace") or "")
    if not name or name == posted.get("home") or "stay" in posted:
        return None, False
    return name, posted.get("move_to") == name


def _names(user_ids: set[int]) -> str:
    return get_text_list(sorted(User.objects.filter(pk__in=user_ids).values_list("username", flat=True)), "and")


def _ask(user: User, home: Grant, target: Grant, what: str) -> None:
    readers = readers_of([home.workspace_id, target.workspace_id])
    before, after = readers[home.workspace_id], readers[target.workspace_id]
    if target.owner_id != user.pk:  # whose other members a guest is not told of
        effects = [f"Everyone who can read “{target.name}” will be able to read it."]
        effects += [f"Those who can read only “{home.name}” will lose it."] * home.is_shared
        effects.append(f"It will belong to {_names({target.owner_id})}, and you will not be able to move it back.")
    else:
        effects = [f"It will become readable by {_names(after - before)}."] if after - before else []
        effects += [f"It will no longer be readable by {_names(before - after)}."] if before - after else []
    if effects:
        question = " ".join([f"This moves {what} from “{home.name}” to “{target.name}”.", *effects])
        raise ReadersChange(question, gains_readers=target.owner_id != user.pk or bool(after - before))


def destination(scope: Scope, home_id: int, name: str | None, *, what: str, confirm: bool) -> Grant:
    """Where `what` will be, if it is now in `home_id` and the user names that workspace. Call it in a transaction."""
    scope.require_write(home_id)
    home = next(grant for grant in scope.grants if grant.workspace_id == home_id)
    if not name or scope.find(name) == home:
        return home
    if home.owner_id != scope.user.pk:
        raise PermissionDenied(f"Only the owner of “{home.name}” can move something out of it.")
    is_new = not scope.find(name) and name.lower() != DEFAULT_WORKSPACE
    namesakes = [grant.name for grant in scope.grants if grant.name.lower().endswith(f"/{name.lower()}")]
    if is_new and namesakes:
        raise ValidationError({"workspace": f"You have no workspace “{name}”. Did you mean “{namesakes[0]}”?"})
    target = writable_workspace(scope.user, name)
    if not confirm:
        _ask(scope.user, home, target, what)
    return target
