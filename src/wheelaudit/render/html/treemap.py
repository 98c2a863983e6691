"""Lay a file's members out as tiles whose areas are in exact proportion to their bytes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ASPECT = 2.6  # Width over height, as charts.css draws the map.

_DEEPEST = 8
_SMALLEST_SHARE = 1 / 600  # A smaller member shares a tile with others of its kind.
_OPEN_ABOVE = 6  # A folder is opened when it has room for this many of the smallest tiles.
_COARSER = 1.5  # How much the smallest tile grows while there are too many.


class Item(NamedTuple):
    path: str
    kind: str
    size: int


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Node(NamedTuple):
    """A member, several small ones of one kind, or a folder."""

    path: str  # The member's, or else the folder's with its final slash.
    kind: str
    size: int
    files: int
    children: tuple["Node", ...] = ()

    @property
    def parent(self) -> str:
        return self.path[: self.path.rfind("/", 0, -1) + 1]

    @property
    def name(self) -> str:
        return self.path.removeprefix(self.parent) or "/"


class Placed(NamedTuple):
    node: Node
    box: Box  # As fractions of the whole map.
    depth: int


def treemap(items: Sequence[Item], most_nodes: int) -> list[Placed]:
    """Each folder follows its contents, so that its frame is drawn over them."""
    items = [item for item in items if item.size > 0]
    total = _size_of(items)
    whole_map = Box(left=0, top=0, width=ASPECT, height=1)
    smallest = total * _SMALLEST_SHARE
    while True:
        nodes = _nodes(items, folder="", smallest=smallest, depth=0)
        placed = list(_place(nodes, whole_map, depth=0))
        if len(placed) <= most_nodes or smallest > total:
            return placed
        smallest *= _COARSER


def _size_of(items: Sequence[Item]) -> int:
    return sum(item.size for item in items)


def _nodes(items: Sequence[Item], folder: str, smallest: float, depth: int) -> tuple[Node, ...]:
    """What one folder holds, largest first. Every path in `items` starts with `folder`."""
    entries: dict[str, list[Item]] = {}
    for item in items:
        entries.setdefault(_entry_of(item.path, folder, depth), []).append(item)

    nodes: list[Node] = []
    small_by_kind: dict[str, list[Item]] = {}
    for path, inside in entries.items():
        if _size_of(inside) < smallest:
            for item in inside:
                small_by_kind.setdefault(item.kind, []).append(item)
        elif path == inside[0].path:
            nodes += [_tile([item], folder) for item in inside]
        else:
            nodes.append(_folder(inside, path, smallest, depth + 1))
    nodes += [_tile(small, folder) for small in small_by_kind.values()]
    return tuple(sorted(nodes, key=lambda node: (-node.size, node)))


def _entry_of(path: str, folder: str, depth: int) -> str:
    """The subfolder of `folder` that holds the path, or else the path itself."""
    slash = path.find("/", len(folder))
    if slash < 0 or depth >= _DEEPEST:
        return path
    return path[: slash + 1]


def _folder(items: Sequence[Item], path: str, smallest: float, depth: int) -> Node:
    size = _size_of(items)
    if size < smallest * _OPEN_ABOVE:
        smallest = math.inf  # One tile for each kind.
    children = _nodes(items, path, smallest, depth)
    if len(children) == 1:
        return children[0]
    return Node(path=path, kind="", size=size, files=len(items), children=children)


def _tile(items: Sequence[Item], folder: str) -> Node:
    path = items[0].path if len(items) == 1 else folder
    return Node(path=path, kind=items[0].kind, size=_size_of(items), files=len(items))


def _place(nodes: Sequence[Node], space: Box, depth: int) -> Iterator[Placed]:
    if len(nodes) == 1 and nodes[0].children:
        yield from _place(nodes[0].children, space, depth)
        return
    boxes = squarified([node.size for node in nodes], space)
    for node, box in zip(nodes, boxes, strict=True):
        yield from _place(node.children, box, depth + 1)
        yield Placed(node, box._replace(left=box.left / ASPECT, width=box.width / ASPECT), depth)


def squarified(sizes: Sequence[int], space: Box) -> Iterator[Box]:
    """The layout of Bruls, Huizing and van Wijk, for sizes that are positive and in falling order."""
    while sizes:
        strip = _next_strip(sizes, space)
        sizes = sizes[len(strip) :]
        shares = [sum(strip), sum(sizes)]
        if space.width >= space.height:
            column, space = _side_by_side(shares, space)
            yield from _stacked(strip, column)
        else:
            row, space = _stacked(shares, space)
            yield from _side_by_side(strip, row)


def _side_by_side(sizes: Sequence[int], space: Box) -> Iterator[Box]:
    total = sum(sizes)
    done = 0
    for size in sizes:
        yield space._replace(left=space.left + space.width * done / total, width=space.width * size / total)
        done += size


def _stacked(sizes: Sequence[int], space: Box) -> Iterator[Box]:
    total = sum(sizes)
    done = 0
    for size in sizes:
        yield space._replace(top=space.top + space.height * done / total, height=space.height * size / total)
        done += size


def _next_strip(sizes: Sequence[int], space: Box) -> Sequence[int]:
    """The leading sizes, for as long as one more makes their tiles no less square."""
    area = max(space.width, space.height) / min(space.width, space.height)
    area_per_byte = area / sum(sizes)
    count = 1
    while count < len(sizes):
        if _worst_ratio(sizes[: count + 1], area_per_byte) > _worst_ratio(sizes[:count], area_per_byte):
            break
        count += 1
    return sizes[:count]


def _worst_ratio(strip: Sequence[int], area_per_byte: float) -> float:
    """Of the tiles in a strip that runs along a side of length 1."""
    total = sum(strip)
    thickness = total * area_per_byte
    return max(strip[0] / total / thickness, thickness * total / strip[-1])
