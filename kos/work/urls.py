from django.urls import path

from kos.work import views
from kos.work.api import views as api

urlpatterns = [
    path("today", views.plan, name="today"),
    path("today/<str:day>", views.plan),
    path("threads", views.all_threads, name="threads"),
    path("threads/<str:id>", views.one_thread),
    path("v1/threads", api.Threads.as_view()),
    path("v1/threads/<str:id>", api.OneThread.as_view()),
    path("v1/threads/<str:id>/notes", api.Notes.as_view()),
    path("v1/threads/<str:id>/notes/<str:note>", api.OneNote.as_view()),
    path("v1/plans", api.Plans.as_view()),
    path("v1/plans/<str:day>", api.OnePlan.as_view()),
    path("v1/plans/<str:day>/items", api.Items.as_view()),
    path("v1/plans/<str:day>/items/<str:id>", api.OneItem.as_view()),
    path("v1/kos/session", api.SessionState.as_view()),
    path("v1/kos/context", api.Context.as_view()),
]
