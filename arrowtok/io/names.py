"""Matching the names of columns, as the caller and as a file spell them."""

from collections.abc import Callable, Collection, Iterable

from arrowtok.core.caching import cached_property


def folded(name: str) -> str:
    """A name without its letter case and the spaces around it."""
    return name.strip(" \u00a0").casefold()


def holders(name: str) -> list[str]:
    """The columns that a name may stand for or reach into: "a.b" is that one, or a field of "a"."""
    return [name.rsplit(".", cuts)[0] for cuts in range(name.count(".") + 1)]


def respellings(found: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """For each column `found` that alone fits a wanted name with no exact match, that name."""
    exact = {each for name in wanted for each in holders(name)}.intersection(found)
    matches = {}
    for name in sorted(name for name in wanted if exact.isdisjoint(holders(name))):
        for holder in holders(name):
            fitting = [each for each in found if folded(each) == folded(holder)]
            if len(fitting) == 1 and fitting[0] not in exact:
                matches[fitting[0]] = holder
                break
    return matches


def respelled(names: Iterable[str], spellings: Collection[tuple[str, str]]) -> list[str]:
    """Those of `names` that start with the first of a pair of spellings, with the second."""
    return [
        new + name.removeprefix(old)
        for name in names
        for old, new in spellings
        if old in holders(name)
    ]


class ColumnNames(tuple[str, ...]):
    """Names that were asked for. A file's column is `in` them if any of them could mean it."""

    def __contains__(self, column: object) -> bool:
        return folded(str(column)) in self._columns

    @cached_property
    def _columns(self) -> frozenset[str]:
        return frozenset(folded(each) for name in self for each in holders(name))


class Remembered:
    """A test of names that can be pickled. A copy knows the answers so far, and else says yes."""

    def __init__(
        self, test: Callable[[str], bool] | None, known: Iterable[tuple[str, bool]] = ()
    ) -> None:
        self._test, self._known = test, dict(known)

    def __call__(self, name: str) -> bool:
        if self._test and name not in self._known:
            self._known[name] = self._test(name)
        return self._known.get(name, True)

    def __reduce__(self) -> tuple[object, ...]:
        return Remembered, (None, list(self._known.items()))
