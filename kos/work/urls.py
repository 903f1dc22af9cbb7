from django.urls import path

from kos.work import views
from kos.work.api import plans, state, threads

urlpatterns = [
    path("today", views.plan, name="today"),
    path("today/<str:day>", views.plan),
    path("threads", views.all_threads, name="threads"),
    path("threads/<str:id>", views.one_thread),
    path("v1/threads", threads.Threads.as_view()),
    path("v1/threads/<str:id>", threads.OneThread.as_view()),
    path("v1/threads/<str:id>/notes", threads.Notes.as_view()),
    path("v1/threads/<str:id>/notes/<str:note>", threads.OneNote.as_view()),
    path("v1/plans", plans.Plans.as_view()),
    path("v1/plans/<str:day>", plans.OnePlan.as_view()),
    path("v1/plans/<str:day>/items", plans.Items.as_view()),
    path("v1/plans/<str:day>/items/<str:id>", plans.OneItem.as_view()),
    path("v1/kos/session", state.SessionState.as_view()),
    path("v1/kos/context", state.Context.as_view()),
]
