"""What every row uses: its settings, clocks, the comparison of answers, and the figure that it reports."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

Rows = Sequence[Sequence[object]]

HEADER = "| Work | deltad | Peer | Its figure | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|---|"


@dataclass(frozen=True)
class Run:
    deltad: Path
    work: Path
    cache: Path
    scale: float
    seconds: int
    repeat: int
    verbose: bool

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def median(self, action: Callable[[], object], before: Callable[[], object] | None = None) -> float:
        """Times an action several times. What comes before it is not timed, nor left for it to flush."""
        times = []
        for _ in range(self.repeat):
            if before:
                before()
                os.sync()
            times.append(timed(action))
        return statistics.median(times)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Figure:
    """With at_most the ratio is deltad's cost over the peer's. Otherwise it is how many times faster deltad is."""

    work: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0
    at_least: float | None = None
    at_most: float | None = None

    def markdown(self) -> str:
        if not self.peer:
            return f"| {self.work} | {self.show(self.ours)} | | | | | |"
        ratio = self.ours / self.theirs
        if self.at_most is not None:
            kind, target, met = "cost", f"at most {self.at_most:g}x", ratio <= self.at_most
        else:
            ratio = ratio if self.unit == "/s" else 1 / ratio
            kind, target, met = "speed", "", False
            if self.at_least is not None:
                target, met = f"at least {self.at_least:.3g}x", ratio >= self.at_least
        verdict = ("yes" if met else "no") if target else ""
        cells = [self.work, self.show(self.ours), self.peer, self.show(self.theirs), f"{ratio:.2f}x the {kind}"]
        return f"| {' | '.join([*cells, target, verdict])} |"

    def show(self, value: float) -> str:
        unit = self.unit
        if unit == "s" and value < 1:
            value, unit = value * 1000, "ms"
        number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return number + unit if unit == "/s" else f"{number} {unit}"


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def agree(what: str, ours: Rows, theirs: Rows, tolerance: float = 0) -> None:
    """Requires the same rows in any order. The tolerance is for quotients, whose precision differs by engine."""
    require(len(ours) == len(theirs), f"{what}: deltad has {len(ours)} rows, the peer {len(theirs)}")
    for a, b in zip(_ordered(ours), _ordered(theirs), strict=True):
        same = all(_same(x, y, tolerance) for x, y in zip(a, b, strict=True))
        require(same, f"{what}: deltad has {a}, the peer {b}")


def _ordered(rows: Iterable[Sequence[object]]) -> list[list[Decimal | str]]:
    return sorted(([_value(value) for value in row] for row in rows), key=lambda r: [(type(v) is str, v) for v in r])


def _value(value: object) -> Decimal | str:
    text = "NULL" if value is None else str(value)
    try:
        number = Decimal(text)
    except ArithmeticError:
        return text
    return number if number.is_finite() else text


def _same(a: Decimal | str, b: Decimal | str, tolerance: float) -> bool:
    if tolerance and isinstance(a, Decimal) and isinstance(b, Decimal):
        return math.isclose(a, b, rel_tol=1e-12, abs_tol=tolerance)
    return a == b
