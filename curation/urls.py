from django.urls import include, path

from curation import actions, api, profile_api, profile_views, views
from curation.search import views as search

urlpatterns = [
    path("memory", views.timeline, name="my-memory"),
    path("memory/topics", views.topics, name="my-topics"),
    path("memory/about-me", views.about_me, name="about-me"),
    path("memory/review", views.changes, name="my-changes"),
    path("memory/data", views.your_data, name="my-data"),
    path("memory/read/<str:id>", views.read, name="read-memory"),
    path("memory/anchors", actions.add_anchor, name="add-anchor"),
    path("memory/facts/<str:id>", profile_views.change_fact, name="change-fact"),
    path("memory/people", profile_views.add_person, name="add-person"),
    path("memory/lists", profile_views.add_item, name="add-item"),
    path("memory/lists/<str:id>", profile_views.change_item, name="change-item"),
    path("memory/items/<str:id>", actions.change, name="change-memory"),
    path("memory/pairs/<int:pk>", actions.decide, name="decide-pair"),
    path("memory/pairs/<int:pk>/undo", actions.undo_decision, name="undo-decision"),
    path("", include("curation.forget_urls")),
    path("memory/retention/<int:pk>", actions.set_retention, name="set-retention"),
    path("memory/account", actions.delete_account, name="delete-account"),
    path("memory/deleted", actions.account_deleted, name="account-deleted"),
    path("search", search.page, name="search"),
    path("search/results", search.results, name="search-results"),
    path("v1/account", api.Account.as_view()),
    path("v1/profile", profile_api.Profile.as_view()),
]
