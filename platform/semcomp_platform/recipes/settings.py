"""YAML as recipes have it, and `--set KEY=VALUE`. A server reads its settings by this too, so it imports little."""

from typing import Any

import yaml

from semcomp.errors import UserError

MAX_CHARACTERS = 1 << 16
MAX_DEPTH = 16

_HASH = "\ufdd0"
"""A noncharacter, which stands for `#` while YAML reads a setting."""


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, and aliases, with which a small file can stand for a vast one."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not allowed", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if key.tag.endswith((":int", ":float", ":bool")):
                # A label such as 007 or no keeps its spelling.
                key.tag = "tag:yaml.org,2002:str"
            if key.tag != "tag:yaml.org,2002:str" or key.value in seen:
                raise yaml.MarkedYAMLError(problem="a key is repeated or is not a name", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


class _SettingLoader(_Loader):
    def construct_scalar(self, node: Any) -> Any:
        return super().construct_scalar(node).replace(_HASH, "#")


def parse_yaml(text: str, where: object, loader: type[_Loader] = _Loader) -> Any:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{where} is over {MAX_CHARACTERS:,} characters long; give a recipe, not data.")
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        line = f", line {mark.line + 1}," if (mark := getattr(error, "problem_mark", None)) else ""
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise UserError(f"{where}{line} is not valid YAML ({cause}); mend it.") from None


def nested(key: str, value: Any) -> dict[str, Any]:
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return value


def parse_setting(setting: str) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`."""
    key, equals, text = setting.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise UserError(f"--set {setting} is not KEY=VALUE; write it as in --set train.epochs=3.")
    return nested(key, _value(text, f"--set {setting}"))


def _value(text: str, where: str) -> Any:
    """A list, a mapping or a quoted text is YAML, with no comments. Anything else is one scalar, as it was typed."""
    if not (value := text.strip()):
        return text or None
    if value.startswith(("[", "{", "'", '"')):
        return parse_yaml(value.replace("#", _HASH), where, _SettingLoader)
    tag = _Loader("").resolve(yaml.ScalarNode, value, (True, False))
    if tag.endswith(("null", "bool", "int", "float")):
        return parse_yaml(value, where)
    # The last space of `MODEL#prefix=query: ` counts.
    return text.lstrip() if "#prefix=" in text else value
