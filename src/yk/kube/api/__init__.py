"""Talking to the API server: credentials, requests, caches that follow watches, and leader election."""
