"""The console: a page for the crew during a job, and for the engineer afterwards."""
