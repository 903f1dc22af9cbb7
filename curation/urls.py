from django.urls import include, path

from curation import api, page_actions, pages

urlpatterns = [
    path("memory", pages.timeline, name="my-memory"),
    path("memory/topics", pages.topics, name="my-topics"),
    path("memory/about-me", pages.about_me, name="about-me"),
    path("memory/review", pages.changes, name="my-changes"),
    path("memory/data", pages.your_data, name="my-data"),
    path("memory/anchors", page_actions.add_anchor, name="add-anchor"),
    path("memory/items/<str:id>", page_actions.change, name="change-memory"),
    path("memory/pairs/<int:pk>", page_actions.decide, name="decide-pair"),
    path("memory/pairs/<int:pk>/undo", page_actions.undo_decision, name="undo-decision"),
    path("", include("curation.forget_urls")),
    path("memory/retention/<int:pk>", page_actions.set_retention, name="set-retention"),
    path("memory/account", page_actions.delete_account, name="delete-account"),
    path("memory/deleted", page_actions.account_deleted, name="account-deleted"),
    path("v1/account", api.Account.as_view()),
]
