"""Deciding an A/B experiment."""
