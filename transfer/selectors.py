import re

from django.db.models import QuerySet
from django.http import Http404
from django.utils.http import base36_to_int

from accounts.confinement import bound_workspace_id, confined_to, is_bound
from accounts.models import User
from transfer.models import Import

_ID = re.compile(r"imp_([1-9a-z][0-9a-z]{0,11})", re.ASCII)


def list_imports(user: User) -> QuerySet[Import]:
    jobs = Import.objects.filter(user=user).order_by("-pk")
    if is_bound(user):
        return jobs.filter(bound_workspace_id=bound_workspace_id(user))
    return jobs.filter(workspace__iexact=name) if (name := confined_to(user)) else jobs


def get_import(user: User, public_id: str) -> Import:
    found = _ID.fullmatch(public_id)
    job = list_imports(user).filter(pk=base36_to_int(found[1])).first() if found else None
    if job is None:
        raise Http404("There is no such import.")
    return job
