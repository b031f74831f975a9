"""Files, and the ConfigMaps and Helm values that wrap a configuration."""

import json
import textwrap

import pytest

from yk.config import Config
from yk.errors import ConfigError, InvalidInputError

QUEUES = "partitions:\n  - queues:\n      - name: batch\n        submitacl: '*'\n"
FAULTY = QUEUES + "        parent: perhaps\n"


def block(text, indent):
    return textwrap.indent(f"queues.yaml: |\n{textwrap.indent(text, '  ')}", " " * indent)


def config_map(text, name="yunikorn-configs"):
    return f"kind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n{block(text, 2)}"


WRAPPERS = {
    "bare": lambda text: text,
    "config map": config_map,
    "documents": lambda text: f"---\nkind: Namespace\n---\n{config_map(text)}---\nkind: Service\n",
    "overriding": lambda text: f"{config_map('partitions: []', 'yunikorn-defaults')}\n---\n{config_map(text)}",
    "list": lambda text: f"kind: List\nitems:\n-\n{textwrap.indent(config_map(text), '  ')}",
    "helm": lambda text: f"image: a\nimage: b\nyunikornDefaults:\n  log.level: info\n{block(text, 2)}",
    "subchart": lambda text: f"yunikorn:\n  yunikornDefaults:\n{block(text, 4)}",
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapped_text_is_found(wrapper):
    assert Config.parse(WRAPPERS[wrapper](QUEUES)) == Config.parse(QUEUES)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_lines_are_those_of_the_file(wrapper, newline, tmp_path):
    text = WRAPPERS[wrapper](FAULTY)
    path = tmp_path / "values.yaml"
    path.write_text(text, encoding="utf-8-sig", newline=newline)
    with pytest.raises(ConfigError) as caught:
        Config.load(path)
    (problem,) = caught.value.problems
    assert problem.source == str(path)
    assert text.splitlines()[problem.line - 1].strip() == "parent: perhaps"


def test_a_quoted_string_gives_its_own_line_and_the_line_within():
    with pytest.raises(ConfigError, match=r"<string>:3: root.batch: .*\(line 5 of the wrapped text\)"):
        Config.parse(json.dumps({"data": {"queues.yaml": FAULTY}}, indent=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: ConfigMap\ndata: {log.level: info}", "found no 'queues.yaml'"),
        ("yunikornDefaults:\n  queues.yaml:\n    partitions: []", "must be a string"),
        (f"{config_map(QUEUES, 'a')}---\n{config_map(QUEUES, 'b')}", "a second 'queues.yaml'"),
        (config_map(QUEUES) + block(QUEUES, 2), "duplicate key"),
    ],
)
def test_faulty_wrappers(text, cause):
    with pytest.raises(ConfigError, match=cause):
        Config.parse(text)


@pytest.mark.parametrize("name", ["missing.yaml", ".", "nul\0"])
def test_unreadable_file(name, tmp_path):
    with pytest.raises(ConfigError, match="cannot read the file"):
        Config.load(tmp_path / name)


def test_other_encodings_are_refused_with_the_line(tmp_path):
    path = tmp_path / "queues.yaml"
    path.write_text(QUEUES + "# café\n", encoding="latin-1")
    with pytest.raises(ConfigError, match=r":5: this is not UTF-8"):
        Config.load(path)


def test_parse_takes_only_text():
    with pytest.raises(InvalidInputError, match="not bytes"):
        Config.parse(QUEUES.encode())
