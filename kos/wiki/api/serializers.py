"""The request and response bodies of `/v1/pages`."""

from collections.abc import Sequence
from typing import Any

from rest_framework import serializers

from accounts.access import Scope
from core.api.fields import Closed, Flag, Several, Text, Whole
from core.api.pagination import PageQuery
from kos.wiki.attributes import MAX_NAMES
from kos.wiki.history import Version
from kos.wiki.models import LONGEST_PATH, LONGEST_TITLE, Page
from kos.wiki.selectors import neighbours_of
from memories.api.fields import LONGEST_CONTENT, LONGEST_TOPIC, Moment, WorkspaceName
from memories.ids import memory_id

moment = Moment().to_representation


def _names(help_text: str) -> serializers.ListField:
    return Several(child=Text(max_length=LONGEST_TITLE), required=False, max_length=MAX_NAMES, help_text=help_text)


def _titles(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class NewWikiPageSerializer(Closed):
    title = Text(max_length=LONGEST_TITLE)
    content = Text(required=False, allow_blank=True, trim_whitespace=False, max_length=LONGEST_CONTENT)
    workspace = WorkspaceName()
    aliases = _names("Besides those in the front matter.")
    tags = _names("Besides those in the front matter, and #tags in the text.")


class WikiEditSerializer(NewWikiPageSerializer):
    version = Whole(
        required=False, help_text="The version being edited. If the page has a later one, the status is 409."
    )
    share_history = Flag(required=False, help_text="Shows its earlier versions to everyone who can read the page.")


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


class WorkspaceQuery(Closed):
    workspace = WorkspaceName()


class WikiQuery(WorkspaceQuery, PageQuery):
    title = Text(required=False, max_length=LONGEST_PATH, help_text="Or an alias, or a file's name, in any case.")
    tag = Text(required=False, max_length=LONGEST_TITLE)
    q = Text(required=False, allow_blank=True, max_length=LONGEST_TOPIC, help_text="The page holds every word.")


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


class NewWikiLinkSerializer(Closed):
    target = Text(max_length=40, help_text="A page's id.")


def present_name(page: Page) -> dict[str, Any]:
    return {"id": page.public_id, "title": page.title, "url": page.url}


def present_version(version: Version) -> dict[str, Any]:
    return {
        "version": version.version,
        "title": version.title,
        "origin": version.origin,
        "editor": version.editor.username if version.editor else None,
        "updated_at": moment(version.updated_at),
    }


def present_pages(pages: Sequence[Page], scope: Scope) -> list[dict[str, Any]]:
    near = neighbours_of(scope, pages)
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
