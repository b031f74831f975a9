"""Finding queues.yaml: the file itself, or a string inside a ConfigMap or a Helm values file."""

from yk.config.document import Documents, Mapping, Node, Scalar, Sequence
from yk.config.report import Report

_KEY = "queues.yaml"
_HELM_KEY = "yunikornDefaults"
_OVERRIDING_CONFIG_MAP = "yunikorn-configs"


def unwrap(text: str, report: Report) -> tuple[str, Node | None]:
    """The queues.yaml text and its tree. If it was wrapped, `report` is told where."""
    documents = Documents(text, report)
    stream = iter(documents)
    first = next(stream, None)
    if isinstance(first, Mapping) and "partitions" in first.entries:
        _warn_of_more(documents, report)
        return text, first

    everything = [first, *stream]
    wrapped = _find_wrapped(everything, report)
    if wrapped is None:
        if any(_at(document, "kind") or _at(document, _HELM_KEY) for document in everything):
            report.abort(None, None, f"found no {_KEY!r} under a ConfigMap's 'data' or under Helm's {_HELM_KEY!r}")
        if any(everything[1:]):
            report.warn(None, None, "only the first YAML document is read")
        return text, first

    report.enter_wrapped_text(wrapped.line, lines_kept=wrapped.style == "|")
    inner_text = wrapped.text.removeprefix("\ufeff")
    inner = Documents(inner_text, report)
    tree = next(iter(inner), None)
    _warn_of_more(inner, report)
    return inner_text, tree


def _warn_of_more(documents: Documents, report: Report) -> None:
    if documents.has_more():
        report.warn(None, None, "only the first YAML document is read")


def _find_wrapped(documents: list[Node | None], report: Report) -> Scalar | None:
    found: list[Mapping] = []
    overriding: list[Mapping] = []
    for document in documents:
        listed = _at(document, "items")
        for item in listed.items if isinstance(listed, Sequence) else [document]:
            holders = [holder for holder in _holders(item) if isinstance(holder, Mapping) and _KEY in holder.entries]
            found += holders
            name = _at(_at(item, "metadata"), "name")
            if isinstance(name, Scalar) and name.text == _OVERRIDING_CONFIG_MAP:
                overriding += holders
    if not found:
        return None
    holder, *others = overriding or found
    line = holder.key_lines[_KEY]
    if others:
        report.abort(others[0].key_lines[_KEY], None, f"a second {_KEY!r}; the first is on line {line}")
    for fault_line, fault in holder.faults:
        report.error(fault_line, None, fault)
    value = holder.entries[_KEY] or Scalar(line, "", "")
    if not isinstance(value, Scalar):
        report.abort(line, None, f"{_KEY!r} must be a string: write '{_KEY}: |'")
    return value


def _holders(document: Node | None) -> list[Node | None]:
    """The places where a document may keep the text. A parent chart has the values under the subchart's name."""
    if not isinstance(document, Mapping):
        return []
    subcharts = [_at(values, _HELM_KEY) for values in document.entries.values()]
    return [_at(document, "data"), _at(document, _HELM_KEY), *subcharts]


def _at(node: Node | None, key: str) -> Node | None:
    return node.entries.get(key) if isinstance(node, Mapping) else None
