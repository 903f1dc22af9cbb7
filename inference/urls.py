from django.urls import include, path

from inference import views
from inference.models import ChosenModel

_for_each_role = [
    path("save", views.save, name="save"),
    path("disconnect", views.disconnect, name="disconnect"),
    path("test", views.test_in_use, name="test"),
    path("try", views.test_form, name="try"),
    path("names", views.names, name="names"),
]

urlpatterns = [
    path("settings/model", views.page, name="model-settings"),
    path("settings/model/main/", include((_for_each_role, "main")), {"role": ChosenModel.Role.MAIN}),
    path("settings/model/fallback/", include((_for_each_role, "fallback")), {"role": ChosenModel.Role.FALLBACK}),
    path("settings/model/local/run", views.run_local, name="model-run"),
    path("settings/model/local/cancel", views.cancel_local, name="model-cancel"),
    path("settings/model/local/progress", views.local_progress, name="model-progress"),
]
