from django.urls import path

from memories.api import forget, views

urlpatterns = [
    path("v1/memories", views.Memories.as_view()),
    path("v1/memories/<str:id>", views.OneMemory.as_view()),
    path("v1/memories/<str:id>/history", views.History.as_view()),
    path("v1/memories/<str:id>/context", views.Surroundings.as_view()),
    path("v1/forget", forget.Forget.as_view()),
    path("v1/conversations", views.Conversations.as_view()),
    path("v1/conversations/<str:id>", views.OneConversation.as_view()),
]
