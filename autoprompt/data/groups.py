"""Joining groups that must stay in one split."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from autoprompt.data.trajectory import Trajectory


def join_groups(trajectories: Sequence[Trajectory], ties: Iterable[tuple[str, str]]) -> list[Trajectory]:
    """Groups that `ties` connect take the first name among them. Two sessions of one task are such a pair."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parents[name]
        return name

    for one, other in ties:
        parents[root(one)] = root(other)
    names: dict[str, str] = {}
    for group in sorted(parents.keys() & {trajectory.group or "" for trajectory in trajectories}):
        names.setdefault(root(group), group)
    return [
        replace(each, group=names[root(each.group)]) if each.group and each.group in parents else each
        for each in trajectories
    ]
