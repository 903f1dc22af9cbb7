from django.db.models import QuerySet
from django.http import Http404

from accounts.confinement import bound_workspace_id, confined_to, is_bound
from accounts.models import User
from core.ids import pk_of
from transfer.models import Import


def list_imports(user: User) -> QuerySet[Import]:
    jobs = Import.objects.filter(user=user).order_by("-pk")
    if is_bound(user):
        return jobs.filter(bound_workspace_id=bound_workspace_id(user))
    return jobs.filter(workspace__iexact=name) if (name := confined_to(user)) else jobs


def get_import(user: User, public_id: str) -> Import:
    job = list_imports(user).filter(pk=pk_of("imp", public_id) or 0).first()
    if job is None:
        raise Http404("There is no such import.")
    return job
