"""A network between one client and the real API server, which a test can break."""

import asyncio
from contextlib import suppress


class Relay:
    """Passes bytes on unread. `kubeconfig` leads through it, as yk's service account."""

    def __init__(self, control_plane):
        self.turned_away = 0
        self._control_plane = control_plane
        self._is_cut = False
        self._writers, self._stalled = set(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        url = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.kubeconfig = self._control_plane.write_kubeconfig({"token": self._control_plane.token_for("yk")}, url)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        while self._writers:
            await asyncio.sleep(0.01)

    def cut(self):
        """Resets every connection, and each new one until `mend`."""
        self._is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    def mend(self):
        self._is_cut = False

    def stall(self):
        """The present connections stay open, but carry nothing more."""
        self._stalled |= self._writers

    async def serve(self, reader, writer):
        ends = [writer]
        self._writers.add(writer)
        with suppress(OSError):
            if self._is_cut:
                self.turned_away += 1
            else:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._control_plane.port)
                ends.append(far_writer)
                self._writers.add(far_writer)
                await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
        writer.close()
        self._writers.difference_update(ends)

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                if writer not in self._stalled:
                    writer.write(data)
                    await writer.drain()
        writer.close()
