"""`/v1/pages`: its serializers and views."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Scope
from accounts.authentication import user_of
from core.api.fields import BoundedList, StrictBoolean, StrictInteger, StrictSerializer, Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.wiki import history, selectors, services, suggestions
from kos.wiki.attributes import MAX_NAMES
from kos.wiki.models import MAX_PATH_LENGTH, MAX_TITLE_LENGTH, Page
from kos.wiki.vault.export import write_vault
from memories.api.fields import MAX_CONTENT_CHARS, MAX_TOPIC_CHARS, Moment, WorkspaceName
from memories.api.views import scope_for
from memories.ids import memory_id
from transfer.api import zip_download

moment = Moment().to_representation


def _names(help_text: str) -> serializers.ListField:
    return BoundedList(
        child=Text(max_length=MAX_TITLE_LENGTH), required=False, max_length=MAX_NAMES, help_text=help_text
    )


def _titles(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class NewWikiPageSerializer(StrictSerializer):
    title = Text(max_length=MAX_TITLE_LENGTH)
    content = Text(required=False, allow_blank=True, trim_whitespace=False, max_length=MAX_CONTENT_CHARS)
    workspace = WorkspaceName()
    aliases = _names("Besides those in the front matter.")
    tags = _names("Besides those in the front matter, and #tags in the text.")


class WikiEditSerializer(NewWikiPageSerializer):
    version = StrictInteger(required=False, help_text="The version being edited. If it is outdated, the status is 409.")
    share_history = StrictBoolean(
        required=False, help_text="Shows its earlier versions to everyone who can read the page."
    )


class WikiNameSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField()
    url = serializers.CharField()


class WikiVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    title = serializers.CharField()
    origin = serializers.CharField(help_text="person, model, import, or rename: a link in it was rewritten.")
    editor = serializers.CharField(allow_null=True)
    updated_at = Moment()


class WikiVersionTextSerializer(WikiVersionSerializer):
    content = serializers.CharField()
    diff = serializers.CharField(help_text="From the version before. Each line starts with +, -, a space or ….")


class WikiPageSerializer(WikiNameSerializer, WikiVersionSerializer):
    content = serializers.CharField()
    workspace = serializers.CharField()
    path = serializers.CharField(help_text="Its file in a vault.")
    memory = serializers.CharField(help_text="The id of the memory that holds its text.")
    aliases = _titles("Other names that lead to it.")
    tags = _titles("In lower case.")
    links = _titles("The titles that it links to, followed by `missing_links`.")
    backlinks = _titles("The titles of the pages that link to it.")
    missing_links = _titles("Names in its links that lead to no page yet.")
    linked_pages = WikiNameSerializer(many=True)
    linking_pages = WikiNameSerializer(many=True)
    can_write = serializers.BooleanField()
    created_at = Moment()


class WorkspaceQuery(StrictSerializer):
    workspace = WorkspaceName()


class WikiQuery(WorkspaceQuery, PageQuery):
    title = Text(required=False, max_length=MAX_PATH_LENGTH, help_text="Or an alias, or a file's name, in any case.")
    tag = Text(required=False, max_length=MAX_TITLE_LENGTH)
    q = Text(required=False, allow_blank=True, max_length=MAX_TOPIC_CHARS, help_text="The page holds every word.")


class GraphQuery(WorkspaceQuery):
    page = Text(required=False, max_length=40, help_text="An id: only the pages around that one.")
    depth = serializers.IntegerField(default=1, min_value=1, max_value=5, help_text="How many links away.")
    limit = serializers.IntegerField(default=1000, min_value=1, max_value=10_000, help_text="The most linked pages.")


class WikiEdgeSerializer(serializers.Serializer):
    source = serializers.CharField()  # type: ignore[assignment]
    target = serializers.CharField()


class WikiGraphSerializer(serializers.Serializer):
    nodes = WikiNameSerializer(many=True)
    edges = WikiEdgeSerializer(many=True)
    left_out = serializers.IntegerField(help_text="Pages past the limit.")


class WikiSuggestionSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="mention, mentioned_by or similar.")
    source = WikiNameSerializer(help_text="Where the link would go.")  # type: ignore[assignment]
    target = WikiNameSerializer()
    excerpt = serializers.CharField()


class NewWikiLinkSerializer(StrictSerializer):
    target = Text(max_length=40, help_text="A page's id.")


def present_name(page: Page) -> dict[str, Any]:
    return {"id": page.public_id, "title": page.title, "url": page.url}


def present_version(version: history.Version) -> dict[str, Any]:
    return {
        "version": version.version,
        "title": version.title,
        "origin": version.origin,
        "editor": version.editor.username if version.editor else None,
        "updated_at": moment(version.updated_at),
    }


def present_pages(pages: Sequence[Page], scope: Scope) -> list[dict[str, Any]]:
    near = selectors.neighbours_of(scope, pages)
    return [
        {
            **present_name(page),
            "content": page.content,
            "workspace": scope.names[page.workspace_id],
            "path": f"{page.path}.md",
            "memory": memory_id(page.pk),
            "aliases": page.aliases,
            "tags": page.tags,
            "links": [*(each.title for each in near[page.pk].links), *near[page.pk].missing],
            "backlinks": [each.title for each in near[page.pk].backlinks],
            "missing_links": near[page.pk].missing,
            "linked_pages": list(map(present_name, near[page.pk].links)),
            "linking_pages": list(map(present_name, near[page.pk].backlinks)),
            "can_write": scope.can_write(page.workspace_id),
            "created_at": moment(page.created_at),
            **present_version(page),
        }
        for page in pages
    ]


class WikiView(ApiView):
    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        if isinstance(exc, services.Conflict):
            response.status_code = 409
        return response

    def show(self, shown: Page, status: int = 200) -> Response:
        return Response(present_pages([shown], scope_for(self.request))[0], status=status)


class Pages(WikiView):
    @extend_schema(operation_id="pages_list", parameters=[WikiQuery], responses=page_of(WikiPageSerializer))
    def get(self, request: Request) -> Response:
        """List wiki pages, by title."""
        query, scope = self.read_query(WikiQuery), scope_for(request)
        filters = {name: query.get(name, "") for name in ("title", "tag", "q")}
        pages = selectors.list_pages(scope.within(query.get("workspace")), **filters)
        return page(request, pages.select_related("memory", "editor"), query, lambda rows: present_pages(rows, scope))

    @extend_schema(request=NewWikiPageSerializer, responses={201: WikiPageSerializer})
    def post(self, request: Request) -> Response:
        """Create a page. It is searchable when this returns. A title that the workspace has already gives 409."""
        return self.show(services.create_page(user=user_of(request), **self.read(NewWikiPageSerializer)), 201)


class OnePage(WikiView):
    @extend_schema(responses=WikiPageSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One page."""
        return self.show(selectors.get_page(scope_for(request), id))

    @extend_schema(request=WikiEditSerializer, responses=WikiPageSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Change the given fields. A new title rewrites the links to the page."""
        scope = scope_for(request)
        found = selectors.get_page(scope, id)
        changes = self.read(WikiEditSerializer, partial=True)
        return self.show(services.edit_page(scope=scope, page=found, confirm=True, **changes))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Forget a page, its history, and all that was derived from it."""
        scope = scope_for(request)
        services.delete_page(scope=scope, page=selectors.get_page(scope, id))
        return Response(status=204)


class History(WikiView):
    @extend_schema(operation_id="pages_history_list", parameters=[PageQuery], responses=page_of(WikiVersionSerializer))
    def get(self, request: Request, id: str) -> Response:
        """A page's versions, the present one first."""
        scope = scope_for(request)
        versions = history.versions(scope, selectors.get_page(scope, id))
        return page(request, versions, self.read_query(PageQuery), lambda rows: list(map(present_version, rows)))


class OneVersion(WikiView):
    @extend_schema(responses=WikiVersionTextSerializer)
    def get(self, request: Request, id: str, version: int) -> Response:
        """One version, with its text and what it changed."""
        scope = scope_for(request)
        found = selectors.get_page(scope, id)
        shown = history.get_version(scope, found, version)
        diff = "\n".join(line.sign + line.text for line in history.changes_in(scope, found, shown))
        return Response({**present_version(shown), "content": shown.content, "diff": diff})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str, version: int) -> Response:
        """Forget an earlier version, and the replies that repeated words which only it had."""
        scope = scope_for(request)
        history.forget_version(scope=scope, page=selectors.get_page(scope, id), version=version)
        return Response(status=204)


class Restore(WikiView):
    @extend_schema(request=None, responses=WikiPageSerializer)
    def post(self, request: Request, id: str, version: int) -> Response:
        """Make an earlier version's text the newest version. The title stays."""
        scope = scope_for(request)
        return self.show(history.restore(scope=scope, page=selectors.get_page(scope, id), version=version))


class Suggestions(WikiView):
    @extend_schema(responses=page_of(WikiSuggestionSerializer))
    def get(self, request: Request, id: str) -> Response:
        """Links that could be made from and to this page."""
        scope = scope_for(request)
        results = [
            {"kind": s.kind, "source": present_name(s.source), "target": present_name(s.target), "excerpt": s.excerpt}
            for s in suggestions.suggestions(scope, selectors.get_page(scope, id))
        ]
        return Response({"count": len(results), "next": None, "results": results})


class Links(WikiView):
    @extend_schema(request=NewWikiLinkSerializer, responses=WikiPageSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Accept a suggestion: link this page to another, at its first mention or else in a closing line."""
        scope = scope_for(request)
        source = selectors.get_page(scope, id)
        target = selectors.get_page(scope, self.read(NewWikiLinkSerializer)["target"])
        return self.show(suggestions.add_link(scope=scope, source=source, target=target))


class Graph(WikiView):
    @extend_schema(parameters=[GraphQuery], responses=WikiGraphSerializer)
    def get(self, request: Request) -> Response:
        """Pages, and the links between them."""
        query = self.read_query(GraphQuery)
        scope = scope_for(request).within(query.get("workspace"))
        around = selectors.get_page(scope, query["page"]) if "page" in query else None
        found = selectors.graph(scope, limit=query["limit"], around=around, depth=query["depth"])
        ids = {each.pk: each.public_id for each in found.pages}
        edges = [{"source": ids[source], "target": ids[target]} for source, target in found.edges]
        return Response({"nodes": list(map(present_name, found.pages)), "edges": edges, "left_out": found.left_out})


class Vault(WikiView):
    @extend_schema(parameters=[WorkspaceQuery], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request) -> HttpResponseBase:
        """Your pages, or one workspace's, as a vault that Obsidian opens and `POST /v1/imports` reads back."""
        scope = scope_for(request).own_unless_named(self.read_query(WorkspaceQuery).get("workspace"))
        return zip_download(request, "wiki", lambda file: write_vault(scope=scope, file=file))
