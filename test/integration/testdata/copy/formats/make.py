"""Writes the files of formats.slt, with fastavro and Python's bz2. It needs fastavro, cramjam and backports.zstd."""

import bz2
import datetime as dt
import decimal
import pathlib

import fastavro

HERE = pathlib.Path(__file__).parent


def write(name: str, fields: dict[str, object], rows: list[dict[str, object]], codec: str = "null") -> bytes:
    schema = {"type": "record", "name": "row", "fields": [{"name": n, "type": t} for n, t in fields.items()]}
    path = HERE / name
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as out:
        fastavro.writer(out, schema, rows, codec=codec, sync_interval=16, sync_marker=b"0123456789abcdef")
    return path.read_bytes()


def logical(base: str, kind: str, **more: object) -> dict[str, object]:
    return {"type": base, "logicalType": kind, **more}


def main() -> None:
    plain: dict[str, object] = {"id": "int", "name": "string"}
    for codec in ["null", "deflate", "snappy", "zstandard", "bzip2"]:
        write(f"codecs/{codec}.avro", plain, [{"id": i, "name": codec} for i in range(1, 6)], codec)
    write("xz.avro", plain, [{"id": 1, "name": "xz"}], "xz")
    whole = write("cut/whole.avro", plain, [{"id": i, "name": "whole"} for i in range(1, 10)])
    (HERE / "cut/cut.avro").write_bytes(whole[:-20])
    write("drift/1.avro", plain, [{"id": 1, "name": "a"}])
    write("drift/2.avro", {"id": "long", "more": "boolean"}, [{"id": 4_000_000_000, "more": True}])
    write("recursive.avro", {"next": ["null", "row"]}, [{"next": None}])

    at = dt.datetime(2024, 1, 2, 3, 4, 5, 678901, dt.UTC)
    scalars = {
        "b": ("boolean", True),
        "l": ("long", -(2**63)),
        "f": ("float", 0.1),
        "d": ("double", float("-inf")),
        "s": ("string", 'é "q" \\'),
        "raw": ("bytes", b"\x00\xff"),
        "empty": ("bytes", b""),
        "fix": ({"type": "fixed", "name": "two", "size": 2}, b"ab"),
        "e": ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B"),
        "nothing": ("null", None),
        "dec": (logical("bytes", "decimal", precision=10, scale=3), decimal.Decimal("-1.234")),
        "wide": (logical("fixed", "decimal", name="w", size=16, precision=38, scale=2), decimal.Decimal("1e30")),
        "day": (logical("int", "date"), dt.date(1500, 3, 1)),
        "ms": (logical("long", "timestamp-millis"), at),
        "us": (logical("long", "timestamp-micros"), at),
        "wall": (logical("long", "local-timestamp-micros"), at.replace(tzinfo=None)),
        "clock": (logical("int", "time-millis"), dt.time(0, 0, 1)),
        "u": (logical("string", "uuid"), "00000000-0000-0000-0000-000000000001"),
    }
    write("scalars.avro", {n: t for n, (t, _) in scalars.items()}, [{n: v for n, (_, v) in scalars.items()}])

    point = {
        "type": "record",
        "name": "point",
        "fields": [{"name": "y", "type": "int"}, {"name": "x", "type": ["null", "bytes"]}],
    }
    nested: dict[str, object] = {
        "p": ["null", point],
        "ps": {"type": "array", "items": "point"},
        "m": {"type": "map", "values": ["string", "null"]},
        "n": ["int", "long"],
        "r": ["null", "float", "double"],
        "either": ["null", "int", "string"],
    }
    rows: list[dict[str, object]] = [
        {
            "p": {"y": 1, "x": None},
            "ps": [{"y": 2, "x": b"a"}],
            "m": {"k": "", "": None},
            "n": 1,
            "r": ("float", 0.1),
            "either": 7,
        },
        {"p": None, "ps": [], "m": {}, "n": 2**40, "r": None, "either": "seven"},
    ]
    write("nested.avro", nested, rows)

    packed = bz2.compress(b"id,name\n1,a\n") + bz2.compress(b"2,b\n")
    (HERE / "two.csv.bz2").write_bytes(packed)
    (HERE / "cut.csv.bz2").write_bytes(packed[:-12])


if __name__ == "__main__":
    main()
