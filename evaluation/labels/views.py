"""What the admin's pages of labels and experiments share."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin

from evaluation.labels.forms import number_in


class PagesAdmin(ModelAdmin):
    """A model with pages of its own, in `templates/admin/` under its app's name."""

    class Media:
        css = {"all": ["experiments/admin.css"]}

    def page(self, request: HttpRequest, template: str, title: str, **values: Any) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"opts": self.opts, "title": title, "media": self.media}
        return TemplateResponse(request, f"admin/{self.opts.app_label}/{template}.html", context | values)

    def viewed(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (found := self.get_queryset(request).filter(pk=number_in(object_id)).first()) is None:
            raise Http404(f"There is no such {self.opts.verbose_name}.")
        return found
