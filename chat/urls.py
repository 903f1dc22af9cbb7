from django.urls import path

from chat import sample, views
from chat.api import advice, chats, feedback, hooks, learning, native, openai
from chat.api.responses.views import Responses

_openai = [
    ("chat/completions", openai.Completions),
    ("responses", Responses),
    ("models", openai.Models),
    ("models/<path:name>", openai.OneModel),
]

urlpatterns = [
    path("", views.home, name="home"),
    path("c/<str:id>", views.home, name="conversation"),
    path("api/v1/chat", native.Chat.as_view()),
    path("api/v0.2/chat", native.SmallChat.as_view()),
    path("api/v1/chats", chats.Chats.as_view()),
    path("api/v1/chats/<str:id>", chats.OneChat.as_view()),
    path("api/v1/advice", advice.Advice.as_view()),
    path("api/v1/learning", learning.Learning.as_view()),
    path("api/v1/sample", sample.Sample.as_view()),
    path("v1/feedback", feedback.GiveFeedback.as_view()),
    path("v1/hooks/agent", hooks.AgentHook.as_view()),
    *(path(f"v1/{route}", view.as_view()) for route, view in _openai),
    *(path(f"api/v1/{route}", view.as_view(schema=None)) for route, view in _openai),
]
