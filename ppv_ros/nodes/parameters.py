"""Settings as ROS parameters, each with its description and range."""

from __future__ import annotations

from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from ppv_ros.errors import InputError
from ppv_ros.nodes.settings import NodeSettings

Settings = TypeVar("Settings", bound=NodeSettings)


def declare(node: Node, kind: type[Settings]) -> Settings:
    """Declare the parameters and return their values. A bad one raises `InputError`."""
    values = {}
    for name in kind.names():
        field = kind.model_fields[name]
        descriptor = _descriptor(field)
        try:
            values[name] = node.declare_parameter(name, field.default, descriptor).value
        except InvalidParameterValueException:
            raise InputError(f"{name} must be {descriptor.additional_constraints}") from None
    return kind(**values)


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    # The settings check types themselves, and unlike ROS they take `max_rate:=5` for 5.0.
    descriptor = ParameterDescriptor(description=field.description, dynamic_typing=True)
    low, high = _bound(field, "ge"), _bound(field, "le")
    if low is not None and high is not None:
        descriptor.additional_constraints = f"from {low} to {high}"
        if float in (field.annotation, *get_args(field.annotation)):
            limits = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [limits]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif get_origin(field.annotation) is Literal:
        descriptor.additional_constraints = f"one of {', '.join(get_args(field.annotation))}"
    return descriptor


def _bound(field: FieldInfo, side: str) -> Any:
    return next((getattr(rule, side) for rule in field.metadata if hasattr(rule, side)), None)
