from django.urls import path

from kos.work import views
from kos.work.api import reminders, requests
from kos.work.api import views as api

urlpatterns = [
    path("today", views.plan, name="today"),
    path("today/<str:day>", views.plan),
    path("threads", views.all_threads, name="threads"),
    path("threads/<str:id>", views.one_thread),
    path("requests", views.all_requests, name="requests"),
    path("calendar/<slug:secret>.ics", reminders.calendar_file),
    path("v1/threads", api.Threads.as_view()),
    path("v1/threads/<str:id>", api.OneThread.as_view()),
    path("v1/threads/<str:id>/notes", api.Notes.as_view()),
    path("v1/threads/<str:id>/notes/<str:note>", api.OneNote.as_view()),
    path("v1/plans", api.Plans.as_view()),
    path("v1/plans/<str:day>", api.OnePlan.as_view()),
    path("v1/plans/<str:day>/items", api.Items.as_view()),
    path("v1/plans/<str:day>/items/<str:id>", api.OneItem.as_view()),
    path("v1/reminders", reminders.Reminders.as_view()),
    path("v1/reminders/<str:id>", reminders.OneReminder.as_view()),
    path("v1/calendar", reminders.Calendar.as_view()),
    path("v1/requests", requests.Requests.as_view()),
    path("v1/requests/<str:name>", requests.OneRequest.as_view()),
    path("v1/kos/session", api.SessionState.as_view()),
    path("v1/kos/context", api.Context.as_view()),
]
