"""One reading of a session. Rules, the debugger, diff and compare all ask `trace.Trace`."""
