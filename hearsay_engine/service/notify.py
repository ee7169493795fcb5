"""systemd's notification protocol. Outside systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        # Taken out of the environment, so that no child can speak for the service.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_s = int(os.environ.pop("WATCHDOG_USEC", 0)) / 1e6 / 3
        self._pinged = 0.0
        self.under_systemd = bool(address)
        self._status = ""

    def send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def alive(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self.send(f"STATUS={status}")
        if self._ping_s and time.monotonic() - self._pinged >= self._ping_s:
            self._pinged = time.monotonic()
            self.send("WATCHDOG=1")
