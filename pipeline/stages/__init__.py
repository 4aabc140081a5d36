"""The stages. Each is a plain class from messages to messages, and holds no socket."""
