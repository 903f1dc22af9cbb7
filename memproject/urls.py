from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from accounts.login_throttle import throttled
from memproject.health import Health
from memproject.monitoring.metrics import metrics

urlpatterns = [
    path("", include("routing.urls")),
    path("", include("memories.urls")),
    path("", include("accounts.urls")),
    path("", include("accounts.oauth.urls")),
    path("", include("inference.urls")),
    path("", include("transfer.urls")),
    path("", include("kos.wiki.urls")),
    path("", include("kos.work.urls")),
    path("", include("kos.workspaces.urls")),
    path("", include("kos.images.urls")),
    path("", include("kos.tools.urls")),
    path("", include("chat.urls")),
    path("", include("curation.urls")),
    path("", include("evaluation.dashboard.urls")),
    path("health", Health.as_view()),
    path("metrics", metrics),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/login/", throttled(admin.site.login)),
    path("admin/", admin.site.urls),
]

handler400 = "core.api.errors.bad_request"
handler404 = "core.api.errors.not_found"
handler500 = "core.api.errors.server_error"
