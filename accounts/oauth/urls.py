from django.urls import path
from oauth2_provider.views import OAuthServerMetadataView

from accounts.oauth import api, views

app_name = "oauth2_provider"  # the library's metadata lists the routes that it finds under these names
urlpatterns = [
    path(".well-known/oauth-authorization-server", OAuthServerMetadataView.as_view(), name="oauth-server-metadata"),
    path(".well-known/oauth-protected-resource/mcp", api.ResourceMetadata.as_view()),
    path(".well-known/oauth-protected-resource", api.ResourceMetadata.as_view()),  # where clients look next
    path("oauth/register", api.register, name="dcr-register"),
    path("oauth/authorize", views.consent, name="authorize"),
    path("oauth/token", api.Token.as_view(), name="token"),
    path("oauth/revoke", api.Revoke.as_view(), name="revoke-token"),
    path("settings/connections/<int:id>/revoke", views.revoke, name="revoke-connection"),
]
