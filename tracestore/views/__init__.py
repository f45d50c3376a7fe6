"""Disposable tables projected from the log."""
