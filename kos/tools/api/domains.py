"""/v1/domains: the registry by domain, and editing domains."""

from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from accounts.models import User
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.tools import domain_services, registry, selectors
from kos.tools.api.serializers import DomainFields, ToolDomainSerializer
from kos.tools.models import Domain


def _present(user: User, domains: Sequence[Domain]) -> list[dict[str, Any]]:
    usable, known = registry.by_domain(user), {entry.name for entry in registry.for_listing(user)}
    return [
        {
            **{name: getattr(domain, name) for name in ("name", "description", "prompt", "examples", "enabled")},
            "own_tools": sorted(tool.name for tool in domain.tools.all() if tool.name in known),
            "tools": [entry.name for entry in usable.get(domain.name, ())],
        }
        for domain in domains
    ]


class Domains(ApiView):
    @extend_schema(operation_id="domains_list", parameters=[PageQuery], responses=page_of(ToolDomainSerializer))
    def get(self, request: Request) -> Response:
        """List the domains, each with its tools."""
        user = user_of(request)
        return page(request, selectors.domains_for(user), self.read_query(PageQuery), lambda rows: _present(user, rows))

    @extend_schema(request=DomainFields, responses={201: ToolDomainSerializer})
    def post(self, request: Request) -> Response:
        """Add a domain, for all users. It takes the permission `tools.add_domain`."""
        domain = domain_services.save_domain(user=user_of(request), domain=Domain(), **self.read(DomainFields))
        return Response(_present(user_of(request), [domain])[0], 201)


class OneDomain(ApiView):
    @extend_schema(responses=ToolDomainSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One domain, with its tools."""
        user = user_of(request)
        return Response(_present(user, [selectors.get_domain(user, name)])[0])

    @extend_schema(request=DomainFields, responses=ToolDomainSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Change the given fields. It takes the permission `tools.change_domain`."""
        user, fields = user_of(request), self.read(DomainFields, partial=True)
        domain = domain_services.save_domain(user=user, domain=selectors.get_domain(user, name), **fields)
        return Response(_present(user, [domain])[0])

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Delete a domain that is not built in. It takes the permission `tools.delete_domain`."""
        user = user_of(request)
        domain_services.delete_domain(user=user, domain=selectors.get_domain(user, name))
        return Response(status=204)
