from django.urls import path

from memories.api import views

urlpatterns = [
    path("v1/memories", views.Memories.as_view()),
    path("v1/memories/<id>", views.OneMemory.as_view()),
    path("v1/conversations", views.Conversations.as_view()),
    path("v1/conversations/<id>", views.OneConversation.as_view()),
]
