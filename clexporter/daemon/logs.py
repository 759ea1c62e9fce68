"""Log lines on stderr, as logfmt or JSON. Fields come from a record's `extra`."""

import json
import logging
import re
from datetime import UTC, datetime

_STANDARD_ATTRIBUTES = vars(logging.makeLogRecord({})).keys() | {"message"}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower().replace("warning", "warn"),
            "msg": record.getMessage(),
            **{
                key: value for key, value in vars(record).items() if key not in _STANDARD_ATTRIBUTES
            },
        }
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps(fields, default=str)
        return " ".join(f"{key}={_quoted(str(value))}" for key, value in fields.items())


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.:/+\[\]-]+", text) else json.dumps(text, ensure_ascii=False)


def configure(level: str, log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    # Libraries report errors only: the scheduler warns each time a slow job skips a turn.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("clexporter").setLevel(level.upper())
