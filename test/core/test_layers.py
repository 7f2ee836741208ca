"""Which module may import which."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ROS = ("rcl", "ament_", "launch", "tf2", "cv_bridge", "rosidl", "rosbag2", "message_filters")


def imported_names(path):
    """Also those that a function imports late, or that only a type checker sees."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): set(
            imported_names(path)
        )
        for path in (ROOT / "ppv_ros").rglob("*.py")
    }


def needs_ros(name):
    library = name.partition(".")[0]
    return (
        library.startswith(ROS)
        or library.endswith(("_msgs", "_srvs", "_interfaces"))
        or name.startswith(("ppv_ros.msg", "ppv_ros.srv"))
    )


def test_only_the_nodes_import_ros(imports):
    users = {module for module, names in imports.items() if any(map(needs_ros, names))}
    assert {module.split(".")[1] for module in users} == {"nodes"}


def test_no_imports_form_a_cycle(imports):
    def module_of(name):
        return name if name in imports else name.rpartition(".")[0]

    graph = {module: set(map(module_of, names)) & set(imports) for module, names in imports.items()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("ppv_ros.errors") < order.index("ppv_ros.mapping.map")
