"""Aligning two runs by their actions."""
