"""The REST API and the page for workspaces. The services are in `accounts.sharing`."""
