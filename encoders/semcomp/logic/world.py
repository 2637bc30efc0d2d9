"""A model file: the entities that there are, and what is true of them. "Model" alone means a trained one elsewhere."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath, Location, as_path
from semcomp.logic.source import read_text, remedy, require_version

PETS = Path(__file__).with_name("pets.yaml")
_KEYS = ("format_version", "entities", "names", "predicates")


@dataclass
class World:
    """Each entity is also a name of itself. A predicate with no arguments holds of the empty tuple if it is true."""

    path: AnyPath
    entities: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    predicates: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)


class _NoAliasLoader(yaml.BaseLoader):
    """With an alias, a small file could stand for a vast one."""

    def get_event(self) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not allowed", problem_mark=self.get_mark())
        return super().get_event()


def read_world(location: Location = PETS) -> World:
    """Reads YAML's nodes and not its values, which keeps lines and repeated keys, and leaves `no` and `007` names."""
    path = as_path(location)
    try:
        root = yaml.compose(read_text(path), _NoAliasLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", str(error).split("\n")[0])
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise UserError(f"{where} is not YAML ({cause}); mend it.") from None
    return _Reader(path).read(root)


class _Reader:
    def __init__(self, path: AnyPath) -> None:
        self.world = World(path)
        self.entities: set[str] = set()

    def read(self, root: yaml.Node | None) -> World:
        world, pairs = self.world, root.value if isinstance(root, yaml.MappingNode) else []
        versions = (str(value.value) for key, value in pairs if str(key.value).casefold() == "format_version")
        require_version(next(versions, ""), world.path)
        sections: dict[str, yaml.Node] = {}
        for key, value in pairs:
            if (name := self._name(key).casefold()) in sections:
                raise self._error(key, f"has {name} for the second time; join the two.")
            if name not in _KEYS:
                raise self._error(key, f"has the key {key.value!r}; write one of {', '.join(_KEYS)}.")
            sections[name] = value
        if "entities" not in sections or not sections["entities"].value:
            raise UserError(f"{world.path} has no entities; add a line such as 'entities: [cats, milk]'.")
        for node in self._items(sections["entities"]):
            world.entities.append(name := self._new(node))
            world.names[name] = name
        self.entities.update(world.entities)
        for key, value in self._pairs(sections.get("names"), "kitty: tom"):
            world.names[self._new(key)] = self._entity(value)
        for key, value in self._pairs(sections.get("predicates"), "like: [[cats, milk]]"):
            world.predicates[self._new(key)] = self._extension(value)
        return world

    def _error(self, node: yaml.Node, problem: str) -> UserError:
        return UserError(f"{self.world.path}, line {node.start_mark.line + 1}, {problem}")

    def _name(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value:
            raise self._error(node, "has a list, a mapping or nothing where a name should come; write one name.")
        return node.value

    def _new(self, node: yaml.Node) -> str:
        if (name := self._name(node)) in self.world.lines:
            raise self._error(node, f"gives {name!r} again, after line {self.world.lines[name]}; keep one.")
        self.world.lines[name] = node.start_mark.line + 1
        return name

    def _entity(self, node: yaml.Node) -> str:
        if (name := self._name(node)) not in self.entities:
            raise self._error(node, f"has no entity {name!r}; {remedy(name, self.entities, 'add it to entities')}")
        return name

    def _items(self, node: yaml.Node) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            raise self._error(node, "has no list where one should come; write it as [a, b].")
        return node.value

    def _pairs(self, node: yaml.Node | None, example: str) -> list[tuple[yaml.Node, yaml.Node]]:
        if node is None or not node.value:
            return []
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, f"has no keys where they should come; write indented lines such as '{example}'.")
        return node.value

    def _extension(self, node: yaml.Node) -> set[tuple[str, ...]]:
        if isinstance(node, yaml.ScalarNode) and node.value.casefold() in ("true", "false"):
            return {()} if node.value.casefold() == "true" else set()
        if isinstance(node, yaml.ScalarNode):
            raise self._error(node, "has no list for a predicate; write [a, b], [] for none, or true or false.")
        rows: list[tuple[str, ...]] = []
        for item in self._items(node):
            rows.append(tuple(map(self._entity, item.value if isinstance(item, yaml.SequenceNode) else [item])))
            if not rows[-1] or len(rows[-1]) != len(rows[0]):
                raise self._error(item, "has a row that is empty or unlike the first in length; make them alike.")
        return set(rows)
