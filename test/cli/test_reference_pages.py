import re
import shlex
from pathlib import Path

import pytest
import typer
from cli.running import ppv

from ppv_ros import Config
from ppv_ros.cli import COMMANDS, application
from ppv_ros.cli.options import flag_of

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def flags():
    commands = typer.main.get_command(application(list(COMMANDS))).commands
    return {
        name: {flag for option in command.params for flag in option.opts if flag.startswith("--")}
        for name, command in commands.items()
    }


def allowed(schema):
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "maximum" in schema:
        return f"{schema['minimum']:,} to {schema['maximum']:,}"
    return "true, false" if schema["type"] == "boolean" else "a size"


def test_the_table_of_settings_is_the_one_that_config_gives(flags):
    expected = []
    for name, schema in Config.model_json_schema()["properties"].items():
        default = "unset" if schema["default"] is None else f"`{str(schema['default']).lower()}`"
        commands = ", ".join(command for command in flags if flag_of(name) in flags[command])
        cells = (f"`{name}`", default, allowed(schema), commands, schema["description"])
        expected.append(f"| {' | '.join(cells)} |")
    listed = re.findall(r"^\| `.*", (DOCS / "settings.md").read_text(), re.MULTILINE)
    assert listed == expected, "docs/settings.md should hold:\n" + "\n".join(expected)


@pytest.mark.parametrize("command", ["map", "locate", "loops", "info", "edit"])
def test_every_flag_is_documented(flags, command):
    text = (DOCS / "commands.md").read_text() + (DOCS / "inputs.md").read_text()
    documented = set(re.findall(r"--[a-z-]+", text)) | set(map(flag_of, Config.model_fields))
    assert flags[command] <= documented


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_examples_run_as_they_are_written(here, capsys):
    (here / "first").rename("drive")
    (here / "second").rename("evening")
    for line in "".join(examples("commands.md", "sh")).splitlines():
        ppv(*shlex.split(line)[1:]).done()
    assert "print room" in (here / "places.csv").read_text()
    (example,) = examples("inputs.md", "python")
    exec(example, {})
    assert "base_link" in capsys.readouterr().out
