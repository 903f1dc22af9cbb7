from django.urls import path

from memories.api import views

urlpatterns = [
    path("v1/memories", views.Memories.as_view()),
    path("v1/memories/<str:id>", views.OneMemory.as_view()),
    path("v1/conversations", views.Conversations.as_view()),
    path("v1/conversations/<str:id>", views.OneConversation.as_view()),
]
