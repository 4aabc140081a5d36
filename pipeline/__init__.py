"""The stage graph and what it yields: transport, stages, supervisor, register and CLI."""
