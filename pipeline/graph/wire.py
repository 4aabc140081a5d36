"""What passes between the supervisor and a worker, as MessagePack over ZeroMQ."""

from typing import Literal

import msgspec

from pipeline.graph.messages import Message

# The supervisor sends one of these bytes. After DELIVER comes a message.
GO, DELIVER, QUIT = b"g", b"d", b"q"

HEARTBEAT_S = 0.25


class Report(msgspec.Struct, frozen=True, array_like=True):
    """From a worker. `handled` is the receipt for that many more messages. An empty one is a heartbeat."""

    phase: Literal["ready", "running", "done", "failed"] = "running"
    handled: int = 0
    outputs: list[Message] = []
    state: bytes | None = None
    error: str = ""
    bad_input: bool = False


encode = msgspec.msgpack.Encoder().encode
decode_report = msgspec.msgpack.Decoder(Report).decode
decode_message = msgspec.msgpack.Decoder(Message).decode
