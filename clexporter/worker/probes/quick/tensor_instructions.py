"""NVIDIA's matrix instructions: how each is spelled, and which work-item holds which element."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LATER = "//later "
"""Hides an instruction from the OpenCL compiler, whose target lacks it."""

Indices = NDArray[np.intp]
Places = tuple[Indices, Indices]
"""For each work-item of a team, the row and the column of each of its elements."""

_MEMBER = np.arange(128)[:, None]
_WARP, _LANE = _MEMBER // 32, _MEMBER % 32


@dataclass(frozen=True)
class Layout:
    """A team multiplies A, of `rows` by `depth`, with tiles of B, each of `depth` by 8."""

    rows: int
    depth: int
    a: Places
    b: Places
    sums: Places


def _sixteen_deep() -> Layout:
    row, pair = 16 * _WARP + _LANE // 4, 2 * (_LANE % 4)
    a, b = np.arange(8), np.arange(4)
    return Layout(
        64,
        16,
        a=(row + 8 * (a // 2 % 2), pair + a % 2 + 8 * (a // 4)),
        b=(pair + b % 2 + 8 * (b // 2), _LANE // 4 + 0 * b),
        sums=(row + 8 * (b // 2), pair + b % 2),
    )


def _four_deep() -> Layout:
    """Volta splits a warp into four pairs of quads, each with an 8x8 product of its own."""
    top, line = 32 * _WARP + 8 * (_LANE // 4 % 4), 4 * (_LANE // 16)
    k, i = np.arange(4), np.arange(8)
    return Layout(
        128,
        4,
        a=(top + line + _LANE % 4 + 0 * k, k + 0 * _LANE),
        b=(k + 0 * _LANE, line + _LANE % 4 + 0 * k),
        sums=(top + line + (_LANE & 1) + (i & 2), (i & 4) + (_LANE & 2) + (i & 1)),
    )


@dataclass(frozen=True)
class Instruction:
    name: str
    layout: Layout
    tiles: int
    groups_per_unit: int
    multiply: Callable[[int], str]
    """The statements that add one A times all tiles of one B to the sums."""
    warpgroup: bool = False

    def macros(self) -> dict[str, object]:
        sums = self.layout.sums[0].shape[1]
        everything = _operands("+f", "sums", range(self.tiles * sums))
        wait = f"{LATER}wgmma.commit_group.sync.aligned;\\n{LATER}wgmma.wait_group.sync.aligned 0;"
        begin, end = (
            f'asm volatile("{text}\\n" : {everything} :: "memory")' * self.warpgroup
            for text in (f"{LATER}wgmma.fence.sync.aligned;", wait)
        )
        return {
            "WARPGROUP": int(self.warpgroup),
            "LATER": f'"{LATER}"',
            "TILES": self.tiles,
            "A_REGISTERS": self.layout.a[0].shape[1] // 2,
            "B_REGISTERS": self.layout.b[0].shape[1] // 2,
            "SUM_REGISTERS": sums,
            "MULTIPLY(sums, a, b)": self.multiply(self.tiles),
            "BEGIN(sums)": begin,
            "END(sums)": end,
        }


def _operands(constraint: str, array: str, indices: Iterable[int]) -> str:
    return ", ".join(f'"{constraint}"({array}[{index}])' for index in indices)


def _vector(first: int, count: int) -> str:
    return "{" + ", ".join(f"%{number}" for number in range(first, first + count)) + "}"


def _mma(shape: str, sums: range, a: range, b: range) -> str:
    total = _vector(0, len(sums))
    factors = f"{_vector(len(sums), len(a))}, {_vector(len(sums) + len(a), len(b))}"
    return (
        f'asm volatile("mma.sync.aligned.{shape}.row.col.f32.f16.f16.f32'
        f' {total}, {factors}, {total};" : {_operands("+f", "sums", sums)}'
        f" : {_operands('r', 'a', a)}, {_operands('r', 'b', b)});"
    )


def _span(index: int, size: int) -> range:
    return range(index * size, (index + 1) * size)


def _wgmma(tiles: int) -> str:
    sums = 4 * tiles
    return (
        f'asm volatile("{LATER}wgmma.mma_async.sync.aligned.m64n{8 * tiles}k16.f32.f16.f16'
        f' {_vector(0, sums)}, {_vector(sums, 4)}, %{sums + 4}, 1, 1, 1, 0;\\n"'
        f' : {_operands("+f", "sums", range(sums))} : {_operands("r", "a", range(4))}, "l"(b));'
    )


def _ampere(tiles: int) -> str:
    return " ".join(_mma("m16n8k16", _span(t, 4), range(4), _span(t, 2)) for t in range(tiles))


def _turing(tiles: int) -> str:
    return " ".join(
        _mma("m16n8k8", _span(tile, 4), _span(half, 2), _span(2 * tile + half, 1))
        for half in range(2)
        for tile in range(tiles)
    )


def _volta(tiles: int) -> str:
    return " ".join(_mma("m8n8k4", _span(t, 8), range(2), _span(t, 2)) for t in range(tiles))


WGMMA = Instruction("wgmma", _sixteen_deep(), 32, 1, _wgmma, warpgroup=True)
MMA = {
    (8, 0): Instruction("mma.sync", _sixteen_deep(), 8, 2, _ampere),
    (7, 5): Instruction("mma.sync", _sixteen_deep(), 8, 2, _turing),
    (7, 0): Instruction("mma.sync", _four_deep(), 6, 2, _volta),
}
"""By the least compute capability that has it."""


def instructions(compute_capability: tuple[int, int] | None) -> list[Instruction]:
    """The fastest that a card has, then the one that can give a second opinion on it."""
    if compute_capability is None:
        return []
    mma = [each for least, each in MMA.items() if compute_capability >= least][:1]
    return [WGMMA, *mma] if compute_capability == (9, 0) else mma
