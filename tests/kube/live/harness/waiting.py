"""For tests that run parts of yk in their own event loop."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress


async def until(check, timeout_s=60):
    """`eventually`, without holding up the loop between checks."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout_s} s"
        await asyncio.sleep(0.02)
    return result


@asynccontextmanager
async def running(coroutine):
    """Runs it as a task, and cancels it at the end."""
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
