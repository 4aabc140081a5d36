"""The stage graph: its table, its messages, its transport and its supervisor."""
