"""Images made by tools, and the client of the images API."""
