"""What staff may do to other accounts. No permission may lead to a greater one."""

from accounts.models import User


def may_manage(actor: User, user: User) -> bool:
    """Only a superuser changes an account that has any powers."""
    if actor.is_superuser:
        return True
    has_powers = user.is_staff or user.is_superuser or user.groups.exists() or user.user_permissions.exists()
    return actor.has_perm("accounts.change_user") and not has_powers


def may_reset_password(actor: User, user: User) -> bool:
    """Whoever can choose someone's password can read all that they have."""
    return may_manage(actor, user) and actor.has_perm("memories.read_others")
