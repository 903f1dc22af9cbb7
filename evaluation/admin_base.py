from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from unfold.admin import ModelAdmin


def parse_id(text: str | None) -> int:
    """0 if the text is not a valid id."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else 0


class PagesAdmin(ModelAdmin):
    """An admin with custom pages, whose templates are in `templates/admin/APP_LABEL/`."""

    def extra_views(self) -> dict[str, tuple[str, Callable[..., HttpResponse]]]:
        """Each one's route and view, by the last part of its URL name."""
        return {}

    def get_urls(self) -> list[URLPattern]:
        prefix, views = f"{self.opts.app_label}_{self.opts.model_name}", self.extra_views().items()
        own = [path(route, self.admin_site.admin_view(view), name=f"{prefix}_{name}") for name, (route, view) in views]
        return [*own, *super().get_urls()]

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return self.detail_view(request, self.viewed(request, object_id))

    def detail_view(self, request: HttpRequest, obj: Any) -> HttpResponse:
        raise NotImplementedError

    def require(self, request: HttpRequest, action: str) -> None:
        if not getattr(self, f"has_{action}_permission")(request):
            raise PermissionDenied

    def page(self, request: HttpRequest, template: str, title: str, **values: Any) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"opts": self.opts, "title": title, "media": self.media}
        return TemplateResponse(request, f"admin/{self.opts.app_label}/{template}.html", context | values)

    def viewed(self, request: HttpRequest, object_id: str) -> Any:
        self.require(request, "view")
        if (found := self.get_queryset(request).filter(pk=parse_id(object_id)).first()) is None:
            raise Http404(f"There is no such {self.opts.verbose_name}.")
        return found
