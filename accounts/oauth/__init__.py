"""OAuth for `/mcp`, on django-oauth-toolkit: the authorization code grant with PKCE, and refresh tokens."""
