"""The links of the sidebar, which every page has."""

from dataclasses import dataclass

from django import template

register = template.Library()


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    icon: str
    also: tuple[str, ...] = ()  # other paths that belong to it

    def covers(self, path: str) -> bool:
        return any(path == start or path.startswith(f"{start}/") for start in (self.url, *self.also))


@dataclass(frozen=True)
class Links:
    daily: tuple[Link, ...]
    account: tuple[Link, ...]
    current: Link | None


_DAILY = (
    Link("Chat", "/", "chat", also=("/c",)),
    Link("Today", "/today", "today", also=("/threads",)),
    Link("Wiki", "/wiki", "wiki"),
    Link("My memory", "/memory", "memory"),
)
_ACCOUNT = (
    Link("Settings", "/settings", "settings", also=("/requests",)),
    Link("Import", "/import", "import"),
    Link("Sharing", "/workspaces", "people"),
    Link("Tools", "/tools", "model"),
    Link("Dashboard", "/dashboard", "chart"),
    Link("API", "/api/docs", "code"),
)
_ADMIN = Link("Admin", "/admin/", "shield")


@register.simple_tag(takes_context=True)
def site_links(context: template.RequestContext) -> Links:
    account = (*_ACCOUNT, _ADMIN) if context["user"].is_staff else _ACCOUNT
    current = next((link for link in (*_DAILY, *account) if link.covers(context.request.path)), None)
    return Links(_DAILY, account, current)
