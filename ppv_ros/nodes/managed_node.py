"""A lifecycle node whose parameters are checked settings, and whose failures are reported."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Generic

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future

from ppv_ros.errors import InputError
from ppv_ros.nodes.health import REMINDER_SECONDS
from ppv_ros.nodes.parameters import Settings, declare
from ppv_ros.nodes.settings import LIVE


class ManagedNode(LifecycleNode, Generic[Settings]):
    """A subclass gives `configure`, `start`, `stop` and `clean_up`.

    Services run in turn on the thread of `chores`, so that the executor is never held up.
    """

    def __init__(self, name: str, settings: type[Settings]) -> None:
        super().__init__(name)
        self.settings = declare(self, settings)
        self.exit_status: int | None = None  # set when the node has finished by itself
        self.chores = ThreadPoolExecutor(1, "chores")
        self._configured = False
        self.add_on_set_parameters_callback(self._on_parameters)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refuse_invalid_transition, service.callback)

    def configure(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Undo `start`. It may be called in any state, and again."""
        raise NotImplementedError

    def clean_up(self) -> None:
        """Undo `configure`. It runs as a chore, after any service under way."""
        raise NotImplementedError

    def accepts(self, name: str, value: Any) -> bool:
        """Whether a setting may take this value now."""
        return not self._configured or name in LIVE or value == getattr(self.settings, name)

    def adopt(self, settings: Settings) -> None:
        self.settings = settings

    def serve(self, kind: type, name: str, handle: Callable[[Any], str]) -> None:
        """Offer a service. `handle` returns its message, or refuses with an `InputError`."""

        def respond(request: Any, response: Any, done: Future) -> None:
            try:
                response.message, response.success = handle(request), True
            except Exception as error:  # noqa: BLE001 (the caller is owed an answer)
                response.message = self.log_failure(error)
            done.set_result(response)
            self.executor.wake()

        async def callback(request: Any, response: Any) -> Any:
            done = Future(executor=self.executor)
            self.chores.submit(respond, request, response, done)
            return await done

        self.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())

    def log_failure(self, error: Exception) -> str:
        """Bad input takes one line, and a bug its traceback."""
        if isinstance(error, InputError):
            self.get_logger().error(str(error))
            return str(error)
        trace = "".join(traceback.format_exception(error))
        self.get_logger().error(trace, throttle_duration_sec=REMINDER_SECONDS)
        return f"{type(error).__name__}: {error}"

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        result = self._transition(self.configure)
        self._configured = result == TransitionCallbackReturn.SUCCESS
        return result

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self.start)

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        self._transition(self.stop)
        return TransitionCallbackReturn.SUCCESS  # it no longer listens, even if a save failed

    def on_cleanup(self, _state: Any) -> TransitionCallbackReturn:
        return self._transition(self._unconfigure)

    on_shutdown = on_cleanup

    def _transition(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:  # noqa: BLE001 (rclpy would swallow it without a word)
            self.log_failure(error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _unconfigure(self) -> None:
        self.stop()
        self.chores.submit(self.clean_up).result()
        self._configured = False

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        names = self.settings.names()
        changes = {each.name: each.value for each in parameters if each.name in names}
        try:
            settings = type(self.settings)(**{**dict(self.settings), **changes})
            for name in changes:
                if not self.accepts(name, getattr(settings, name)):
                    raise InputError(f"{name} can change only while the node is unconfigured")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.adopt(settings)
        return SetParametersResult(successful=True)


def _refuse_invalid_transition(
    change_state: Callable[..., Any], request: Any, response: Any
) -> Any:
    """rclpy raises out of the executor instead, and never answers."""
    try:
        return change_state(request, response)
    except RuntimeError:
        response.success = False
        return response
