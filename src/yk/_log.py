from typing import Any


def logger() -> Any:
    """yk's structlog logger. Imported late: structlog brings in Rich, and most programs never need it."""
    import structlog

    return structlog.get_logger("yk")
