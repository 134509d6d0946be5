"""Taking the defaults that earlier releases wrote out of params.yaml, and leaving all else."""

from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from ...components.roles import ROLES
from ...components.settings import flatten
from ...registry import released_defaults as released
from .params import HEADER

_VARIANT_SECTIONS = [role.section for role in ROLES.values()]


def without_released_defaults(text: str) -> str:
    """By lines, since a YAML library would drop a user's comment along with its neighbour."""
    lines, tree = text.splitlines(), YAML().load(text)
    ours = {line.strip() for line in released.FILE.read_text(encoding="utf-8").splitlines()}
    edited: list[str | None] = list(lines)
    for number, is_variant in _defaults_in(tree, released.released_defaults()):
        if is_variant:
            key, _, rest = lines[number].partition(":")
            edited[number] = f"{key}: {{}}{rest}"
            continue
        above = number - 1
        if above >= 0 and lines[above].lstrip().startswith("#") and lines[above].strip() in ours:
            edited[above] = None
        for at in _lines_of(lines, number):
            # A remark stays, beside the value that it is about.
            words = lines[at].lstrip()
            edited[at] = lines[at].replace(words, f"# {words}") if " #" in words else None
    kept = [line for line in edited if line is not None]
    kept = [line for line, last in zip(kept, ["", *kept], strict=False) if line or last]
    result = "\n".join(kept).rstrip() + "\n"
    result = result.replace(HEADER.splitlines(keepends=True)[0], HEADER, HEADER not in result)
    return result if _loses_only_defaults(text, result) else text


def _defaults_in(tree: Any, defaults: Mapping[str, Any]) -> Iterator[tuple[int, bool]]:
    """The line of each entry that can go, or of a variant that must stay though nothing is left."""
    for key, value in tree.items() if _is_block(tree) else ():
        if key in _VARIANT_SECTIONS and key in defaults:
            for name, variant in value.items() if _is_block(value) else ():
                shared = defaults[key][released.ANY_VARIANT]
                yield from _defaults_in(variant, shared)
                if _is_block(variant) and not _chosen(variant, shared):
                    yield value.lc.key(name)[0], True
        elif isinstance(defaults.get(key), dict):
            yield from _defaults_in(value, defaults[key])
            if _is_block(value) and not _chosen(value, defaults[key]):
                yield tree.lc.key(key)[0], False
        elif key in defaults and value == defaults[key]:
            yield tree.lc.key(key)[0], False


def _is_block(tree: Any) -> bool:
    """`init` wrote no braces, so what is in braces was chosen. Nor did it share by anchors."""
    is_plain = isinstance(tree, CommentedMap) and not (tree.merge or tree.anchor.value)
    return is_plain and not tree.fa.flow_style()


def _chosen(tree: Any, defaults: Mapping[str, Any]) -> bool:
    return not _is_block(tree) or any(
        _chosen(value, default) if isinstance(default, dict) else value != default
        for value, default in ((tree[key], defaults.get(key, ...)) for key in tree)
    )


def _lines_of(lines: list[str], number: int) -> Iterator[int]:
    """An entry's own, and those of a list below it."""
    yield number
    while (number := number + 1) < len(lines) and lines[number].lstrip().startswith("- "):
        yield number


def _loses_only_defaults(before: str, after: str) -> bool:
    """A file in a form that was not foreseen is better left as it is."""

    def chosen(text: str) -> dict[str, Any]:
        tree, defaults = YAML(typ="safe").load(text), dict(released.released_defaults())
        for section in _VARIANT_SECTIONS:
            defaults[section] = dict.fromkeys(
                tree[section], defaults[section][released.ANY_VARIANT]
            )
        usual = dict(flatten(defaults))
        return {name: value for name, value in flatten(tree) if usual.get(name, ...) != value}

    try:
        return chosen(before) == chosen(after)
    except YAMLError:
        return False
