"""Real servers, the real daemon, and an independent reader of its files."""
