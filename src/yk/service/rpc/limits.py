"""What a client may ask of the gRPC server, and how it is told no."""

from dataclasses import dataclass

import grpc


@dataclass(frozen=True, slots=True)
class Limits:
    message_bytes: int = 16 << 20  # one request
    calls: int = 32  # open at once, streams included
    asks: int = 2_000_000  # pending and allocated together
    unsent_bytes: int = 64 << 20  # answers waiting for one stream; past this, scheduling and input wait
    stall_s: float = 2.0  # how long input so waits before it is refused
    resend_bytes: int = 32 << 20  # answers kept after sending, for one stream, in case it drops


class CallRefusedError(Exception):
    """Ends a call with this status."""

    def __init__(self, code: grpc.StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code
        self.details = details[:2000]  # it travels as a header, and clients limit those
