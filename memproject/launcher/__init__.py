"""Starts and stops what an instance needs: PostgreSQL, the web server and the worker."""
