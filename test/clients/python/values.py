"""One row with a value of each everyday type, for the drivers to write and read back."""

import datetime as dt
from decimal import Decimal

COLUMNS = (
    "b boolean, i bigint, f float8, n numeric(10,2), s text, d date, t time,"
    " ts timestamp without time zone, tz timestamptz, iv interval, a int[], sa text[]"
)
ROW = (
    True,
    2**40,
    0.1,
    Decimal("-12.50"),
    "it's 100% \\ é😀",
    dt.date(2026, 2, 28),
    dt.time(23, 59, 1, 5),
    dt.datetime(2026, 1, 2, 3, 4, 5, 6),
    dt.datetime(2026, 1, 2, 3, 4, 5, tzinfo=dt.timezone(dt.timedelta(hours=2))),
    dt.timedelta(days=3, seconds=4),
    [1, None, 3],
    ["a,b", '"'],
)
