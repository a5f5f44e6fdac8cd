"""A pipe for messages."""

from typing import Any

from psrgrade.process import plain, protocol
from psrgrade.process.protocol import Message

MAX_MEGABYTES = 200


class Channel:
    """Uses only the connection's byte methods; its `send` and `recv` would pickle."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    def send(self, message: Message) -> None:
        data = protocol.encode(message)
        if len(data) > MAX_MEGABYTES * 10**6:
            raise plain.NotPlainError(f"more than {MAX_MEGABYTES} MB of data")
        self.connection.send_bytes(data)

    def receive(self) -> Message:
        return protocol.decode(self.connection.recv_bytes(MAX_MEGABYTES * 10**6))

    def exchange(self, message: Message) -> Message:
        self.send(message)
        return self.receive()
