"""Reads and writes of single rows by key, as an application makes them."""

import os
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Figure, Run, agree, require
from servers import Deltad, Server, deltad, output, postgres, postgres_program

ROWS = 1_000_000
CLIENTS = 32
# pgbench computes only numbers. The digits of one are also a uuid, and these bounds give it 32 of them in two halves.
LEAST_HALF, HALVES = 10**15, 9 * 10**15
SCATTER = 2_654_435_761


@dataclass(frozen=True)
class Table:
    name: str
    columns: str
    # The values of the row with the number i.
    values: str
    index: str = ""

    def load(self, server: Server, rows: int) -> None:
        server.sql(f"CREATE TABLE {self.name} ({self.columns}, balance bigint NOT NULL DEFAULT 0, note text)")
        numbers = f"generate_series(1::bigint, {rows}) AS s(i) ORDER BY md5(i::text)"
        server.sql(f"INSERT INTO {self.name} SELECT {self.values}, 0, md5(i::text) FROM {numbers}")
        if self.index:
            server.sql(f"CREATE INDEX ON {self.name} ({self.index})")


ACCOUNTS = Table("accounts", "id bigint PRIMARY KEY", "i")
USERS = Table("users", "id bigserial PRIMARY KEY, email text NOT NULL UNIQUE", "-i, md5(i::text) || '@example.com'")
LINES = Table("lines", "invoice bigint, line int, PRIMARY KEY (invoice, line)", "i / 10, i % 10")
DEVICES = Table(
    "devices", "id uuid PRIMARY KEY", f"(({LEAST_HALF} + i * {SCATTER} % {HALVES})::text || ({LEAST_HALF} + i))::uuid"
)
ORDERS = Table("orders", "id bigint PRIMARY KEY, customer bigint NOT NULL", "i, i", index="customer")


@dataclass(frozen=True)
class Load:
    """A script for pgbench, in which :id is a random row's number. A gset fails unless exactly one row comes back."""

    name: str
    table: Table
    script: str
    # The least ratio to PostgreSQL, by the number of clients.
    targets: Mapping[int, float]
    # What each transaction adds to the table's rows, to the sum of its balances, and to the rows of transfers.
    adds: tuple[int, int, int] = (0, 0, 0)
    protocol: str = "prepared"


RAISE = "UPDATE accounts SET balance = balance + 1 WHERE id = :id;"
LOOKUP = "SELECT balance, note FROM accounts WHERE id = :id"
READ, WRITE = {CLIENTS: 0.4}, {CLIENTS: 0.25}

SELECT = Load("SELECT by primary key", ACCOUNTS, LOOKUP + " \\gset", {1: 0.4} | READ)
INSERT = Load(
    "INSERT ... RETURNING, with `bigserial` and UNIQUE",
    USERS,
    "\\set n random(1, 9000000000000000000)\n"
    "INSERT INTO users (email, note) VALUES (:n || '@example.org', 'signed up') RETURNING id \\gset",
    {1: 0.12, CLIENTS: 0.3},
    adds=(1, 0, 0),
)
UPDATE = Load("UPDATE by primary key", ACCOUNTS, RAISE, {1: 0.1} | WRITE, adds=(0, 1, 0))
# The lower key goes first, so that no two transfers deadlock.
TRANSFER = Load(
    "A transfer: two UPDATEs and an INSERT",
    ACCOUNTS,
    """\\set other 1 + (:id + random(0, :rows - 2)) % :rows
\\set low least(:id, :other)
\\set high greatest(:id, :other)
\\set amount random(1, 100)
BEGIN;
UPDATE accounts SET balance = balance - :amount WHERE id = :low;
UPDATE accounts SET balance = balance + :amount WHERE id = :high;
INSERT INTO transfers (payer, payee, amount) VALUES (:low, :high, :amount);
COMMIT;""",
    {CLIENTS: 0.15},
    adds=(0, 0, 1),
)
BASIC = (SELECT, INSERT, UPDATE, TRANSFER)

BY_PARTS = "WHERE invoice = :invoice AND line = :line"
PARTS = "\\set invoice :id / 10\n\\set line :id % 10\n"
HALF = f"\\set high {LEAST_HALF} + :id * {SCATTER} % {HALVES}\n\\set low {LEAST_HALF} + :id\n"
BY_UUID = "WHERE id = (:high::text || :low::text)::uuid"
OTHERS = "".join(f"\\set id{n} random(1, :rows)\n" for n in range(4))
ORM = (
    replace(SELECT, name="SELECT with a literal key", targets=READ, protocol="simple"),
    Load(
        "SELECT with an IN list of 5 keys",
        ACCOUNTS,
        OTHERS + "SELECT id, balance, note FROM accounts WHERE id IN (:id, :id0, :id1, :id2, :id3);",
        READ,
    ),
    Load("SELECT with ORDER BY key LIMIT 1", ACCOUNTS, LOOKUP + " ORDER BY id LIMIT 1 \\gset", READ),
    Load("SELECT by composite key", LINES, f"{PARTS}SELECT balance, note FROM lines {BY_PARTS} \\gset", READ),
    Load("SELECT by uuid key", DEVICES, f"{HALF}SELECT balance, note FROM devices {BY_UUID} \\gset", READ),
    Load("SELECT by a plain index", ORDERS, "SELECT id, note FROM orders WHERE customer = :id \\gset", READ),
    replace(UPDATE, name="UPDATE with a literal key", targets=WRITE, protocol="simple"),
    Load(
        "UPDATE by composite key", LINES, f"{PARTS}UPDATE lines SET balance = balance + 1 {BY_PARTS};", WRITE, (0, 1, 0)
    ),
    Load("UPDATE by uuid key", DEVICES, f"{HALF}UPDATE devices SET balance = balance + 1 {BY_UUID};", WRITE, (0, 1, 0)),
    Load(
        "INSERT ... ON CONFLICT DO UPDATE",
        ACCOUNTS,
        "INSERT INTO accounts (id, balance) VALUES (:id, 1) "
        "ON CONFLICT (id) DO UPDATE SET balance = accounts.balance + excluded.balance;",
        WRITE,
        (0, 1, 0),
    ),
    Load("UPDATE in a savepoint", ACCOUNTS, f"BEGIN;\nSAVEPOINT s;\n{RAISE}\nRELEASE s;\nCOMMIT;", WRITE, (0, 1, 0)),
)


def _prepare(server: Server, loads: Sequence[Load], rows: int) -> None:
    server.sql("CREATE TABLE transfers (id bigserial PRIMARY KEY, payer bigint, payee bigint, amount int)")
    for table in dict.fromkeys(load.table for load in loads):
        table.load(server, rows)
    _settle(server)


def _settle(server: Server) -> None:
    """Keeps the work that a load leaves behind out of the first measurement."""
    if isinstance(server, Deltad):
        server.background_seconds()
    else:
        server.sql("VACUUM ANALYZE")
        server.sql("CHECKPOINT")
    os.sync()


def _totals(server: Server, table: Table) -> list[int]:
    query = f"SELECT count(*), sum(balance), (SELECT count(*) FROM transfers) FROM {table.name}"
    return [int(str(value)) for value in server.sql(query)[0]]


def _drive(servers: Sequence[Server], load: Load, rows: int, clients: int, seconds: int) -> tuple[int, float]:
    """Shares the clients among the servers. Returns the number of transactions and their rate."""
    script = f"\\set id random(1, :rows)\n{load.script}\n"
    flags = [f"-T{seconds}", f"-Drows={rows}", f"-M{load.protocol}", "--random-seed=rand"]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda server: server.pgbench(script, clients // len(servers), *flags), servers))
    return sum(count for count, _ in results), sum(rate for _, rate in results)


def _verify(server: Server, load: Load, before: Sequence[int], count: int) -> None:
    expected = [total + count * step for total, step in zip(before, load.adds, strict=True)]
    agree(f"{load.name}: rows, balances and transfers", [_totals(server, load.table)], [expected])


def _rate(run: Run, servers: Sequence[Server], load: Load, rows: int, clients: int = CLIENTS) -> float:
    before = _totals(servers[0], load.table)
    warm, _ = _drive(servers, load, rows, clients, 1)
    count, rate = _drive(servers, load, rows, clients, run.seconds)
    for server in servers:
        _verify(server, load, before, warm + count)
    return rate


def _title(load: Load, clients: int) -> str:
    return f"{load.name}, {'one client' if clients == 1 else f'{clients} clients'}"


def _against_postgres(run: Run, loads: Sequence[Load]) -> Iterator[Figure]:
    rows = run.scaled(ROWS)
    with deltad(run) as server, postgres() as peer:
        for side in (server, peer):
            _prepare(side, loads, rows)
        for load in loads:
            for clients, target in load.targets.items():
                ours = _rate(run, [server], load, rows, clients)
                server.background_seconds()  # its compaction must not slow the peer
                theirs = _rate(run, [peer], load, rows, clients)
                yield Figure(_title(load, clients), "/s", ours, "PostgreSQL", theirs, at_least=target)


def basic(run: Run) -> Iterator[Figure]:
    return _against_postgres(run, BASIC)


def orm_forms(run: Run) -> Iterator[Figure]:
    return _against_postgres(run, ORM)


def all_forms(run: Run) -> Iterator[Figure]:
    """Both of the above, on tables that are loaded once."""
    return _against_postgres(run, BASIC + ORM)


def foreign_key(run: Run) -> Iterator[Figure]:
    """The same INSERT into two tables, of which one refers to the accounts."""
    rows = run.scaled(ROWS)
    plain, child = (
        Load(
            "INSERT with a foreign key",
            Table(name, f"id bigserial PRIMARY KEY, account bigint NOT NULL {key}", "-i, i"),
            f"INSERT INTO {name} (account) VALUES (:id) RETURNING id \\gset",
            {},
            adds=(1, 0, 0),
        )
        for name, key in (("plain", ""), ("child", "REFERENCES accounts"))
    )
    with deltad(run) as server:
        _prepare(server, [UPDATE, plain, child], rows)
        for clients in (1, CLIENTS):
            without, checked = (_rate(run, [server], load, rows, clients) for load in (plain, child))
            yield Figure(_title(child, clients), "/s", checked, "without one", without, at_least=0.5)


def trigger(run: Run) -> Iterator[Figure]:
    """The same UPDATE of two tables, of which one has a trigger that sets updated_at."""
    rows = run.scaled(ROWS)
    plain, stamped = (
        Load(
            "UPDATE with a trigger",
            Table(name, "id bigint PRIMARY KEY, updated_at timestamptz", "i, now()"),
            f"UPDATE {name} SET balance = balance + 1 WHERE id = :id;",
            {},
            adds=(0, 1, 0),
        )
        for name in ("plain", "stamped")
    )
    with deltad(run) as server:
        _prepare(server, [plain, stamped], rows)
        server.sql(
            "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN NEW.updated_at := now(); RETURN NEW; END'"
        )
        server.sql("CREATE TRIGGER stamp BEFORE UPDATE ON stamped FOR EACH ROW EXECUTE FUNCTION stamp()")
        for clients in (1, CLIENTS):
            without, fired = (_rate(run, [server], load, rows, clients) for load in (plain, stamped))
            yield Figure(_title(stamped, clients), "/s", fired, "without one", without, at_least=0.5)
        moved = server.sql("SELECT max(updated_at) > min(updated_at) FROM stamped")[0][0]
        require(bool(moved), "the trigger has stamped no row")


def tpcb(run: Run) -> Iterator[Figure]:
    branches = max(1, round(10 * run.scale))  # each has 100,000 accounts
    with deltad(run) as server:
        ours = _tpcb_rate(run, server, branches)
    with postgres() as peer:
        theirs = _tpcb_rate(run, peer, branches)
    yield Figure(f"pgbench's TPC-B, {CLIENTS} clients", "/s", ours, "PostgreSQL", theirs)


def _tpcb_rate(run: Run, server: Server, branches: int) -> float:
    output(postgres_program("pgbench"), "-i", f"-s{branches}", server.address)
    _settle(server)
    warm, _ = server.pgbench(None, CLIENTS, "-T1")
    count, rate = server.pgbench(None, CLIENTS, f"-T{run.seconds}")
    history, moved = server.sql("SELECT count(*), sum(delta) FROM pgbench_history")[0]
    require(history == warm + count, f"{warm + count} transactions left {history} rows of history")
    for table, each in (("accounts", 100_000), ("tellers", 10), ("branches", 1)):
        totals = server.sql(f"SELECT count(*), sum({table[0]}balance) FROM pgbench_{table}")
        agree(table, totals, [[each * branches, moved]])
    return rate


def lasting(run: Run) -> Iterator[Figure]:
    """Ten periods of updates, a minute each at full scale. The peers are the server's own start and best case."""
    rows, period, often = run.scaled(ROWS), max(1, round(60 * run.scale)), replace(run, repeat=5 * run.repeat)
    scan = "SELECT count(*), sum(id), sum(balance), max(note) FROM accounts"
    with deltad(run) as server:
        _prepare(server, [UPDATE], rows)
        folder, before = server.location("accounts"), _totals(server, ACCOUNTS)
        files, size = _footprint(folder)
        count, rates, resident, start = 0, [], [], time.perf_counter()
        for _ in range(10):
            done, rate = _drive([server], UPDATE, rows, CLIENTS, period)
            count += done
            rates.append(rate)
            resident.append(server.megabytes("VmRSS"))
        hours = (time.perf_counter() - start) / 3600
        # At once, before compaction can use the pause.
        answer, worn = server.sql(scan), often.median(lambda: server.sql(scan))
        files_left, size_left = _footprint(folder)
        _verify(server, UPDATE, before, count)
        server.sql("OPTIMIZE accounts")
        agree("the scan", answer, server.sql(scan))
        fresh = often.median(lambda: server.sql(scan))
    yield Figure("UPDATEs in the tenth minute", "/s", rates[-1], "the first", rates[0], at_least=0.8)
    yield Figure("Full scan after them", "s", worn, "after OPTIMIZE", fresh, at_most=2)
    for minute, megabytes in enumerate(resident, 1):
        yield Figure(f"Memory after minute {minute}", "MB", megabytes)
    # The first minute fills the caches, and a single reading swings with the garbage collector.
    early, late = statistics.median(resident[1:4]), statistics.median(resident[-3:])
    yield Figure("Memory in minutes 8 to 10", "MB", late, "minutes 2 to 4", early, at_most=1.25)
    yield Figure("Left by an hour of them", "files", (files_left - files) / hours)
    yield Figure("Their size", "MB", (size_left - size) / 1e6 / hours)


def _footprint(folder: Path) -> tuple[int, int]:
    """Returns the number of files under a folder that a server is still changing, and their bytes."""
    sizes = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                sizes.append(Path(parent, name).stat().st_size)
    return len(sizes), sum(sizes)


def large(run: Run) -> Iterator[Figure]:
    small, big = (_limited_rates(run, run.scaled(ROWS * factor)) for factor in (1, 10))
    for title, rate in big.items():
        yield Figure(f"{title}, 10M rows in 2GB", "/s", rate, "1M rows", small[title], at_least=0.5)


def _limited_rates(run: Run, rows: int) -> dict[str, float]:
    with deltad(run, "--memory-limit", "2GB", "--warehouse", f"warehouse-{rows}") as server:
        _prepare(server, BASIC, rows)
        _drive([server], SELECT, rows, CLIENTS, 4 * run.seconds)  # the first lookups load the index and the rows
        return {_title(load, n): _rate(run, [server], load, rows, n) for load in BASIC for n in load.targets}


def two_servers(run: Run) -> Iterator[Figure]:
    rows, loads = run.scaled(ROWS), (UPDATE, TRANSFER)
    with deltad(run) as first:
        _prepare(first, loads, rows)
        alone = [_rate(run, [first], load, rows) for load in loads]
        with deltad(run) as second:
            for load, one in zip(loads, alone, strict=True):
                both = _rate(run, [first, second], load, rows)
                yield Figure(f"{_title(load, CLIENTS)} on two servers", "/s", both, "one server", one, at_least=0.25)
