from tenon_sdk.gen.tenon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BrokerBatch(_message.Message):
    __slots__ = ("messages",)
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[BrokerMessage]
    def __init__(self, messages: _Optional[_Iterable[_Union[BrokerMessage, _Mapping]]] = ...) -> None: ...

class PluginBatch(_message.Message):
    __slots__ = ("messages",)
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[PluginMessage]
    def __init__(self, messages: _Optional[_Iterable[_Union[PluginMessage, _Mapping]]] = ...) -> None: ...

class BrokerMessage(_message.Message):
    __slots__ = ("id", "activate", "execute", "cancel", "health_check", "on_load", "on_status", "run_command", "deactivate", "context_changed")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTIVATE_FIELD_NUMBER: _ClassVar[int]
    EXECUTE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECK_FIELD_NUMBER: _ClassVar[int]
    ON_LOAD_FIELD_NUMBER: _ClassVar[int]
    ON_STATUS_FIELD_NUMBER: _ClassVar[int]
    RUN_COMMAND_FIELD_NUMBER: _ClassVar[int]
    DEACTIVATE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_CHANGED_FIELD_NUMBER: _ClassVar[int]
    id: int
    activate: Activate
    execute: Execute
    cancel: Cancel
    health_check: HealthCheck
    on_load: OnLoad
    on_status: OnStatus
    run_command: RunCommand
    deactivate: Deactivate
    context_changed: PluginContext
    def __init__(self, id: _Optional[int] = ..., activate: _Optional[_Union[Activate, _Mapping]] = ..., execute: _Optional[_Union[Execute, _Mapping]] = ..., cancel: _Optional[_Union[Cancel, _Mapping]] = ..., health_check: _Optional[_Union[HealthCheck, _Mapping]] = ..., on_load: _Optional[_Union[OnLoad, _Mapping]] = ..., on_status: _Optional[_Union[OnStatus, _Mapping]] = ..., run_command: _Optional[_Union[RunCommand, _Mapping]] = ..., deactivate: _Optional[_Union[Deactivate, _Mapping]] = ..., context_changed: _Optional[_Union[PluginContext, _Mapping]] = ...) -> None: ...

class PluginMessage(_message.Message):
    __slots__ = ("id", "hello", "registration", "result_json", "failure", "progress", "health", "command_output", "exit_code", "result")
    ID_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    REGISTRATION_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    COMMAND_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    id: int
    hello: Hello
    registration: Registration
    result_json: str
    failure: _tools_pb2.Failure
    progress: _tools_pb2.Progress
    health: PluginHealth
    command_output: CommandOutput
    exit_code: int
    result: _tools_pb2.Payload
    def __init__(self, id: _Optional[int] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., registration: _Optional[_Union[Registration, _Mapping]] = ..., result_json: _Optional[str] = ..., failure: _Optional[_Union[_tools_pb2.Failure, _Mapping]] = ..., progress: _Optional[_Union[_tools_pb2.Progress, _Mapping]] = ..., health: _Optional[_Union[PluginHealth, _Mapping]] = ..., command_output: _Optional[_Union[CommandOutput, _Mapping]] = ..., exit_code: _Optional[int] = ..., result: _Optional[_Union[_tools_pb2.Payload, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("name", "version", "protocol_version", "description", "capabilities", "max_receive_bytes", "accepts_binary")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    MAX_RECEIVE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACCEPTS_BINARY_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    protocol_version: int
    description: str
    capabilities: _containers.RepeatedScalarFieldContainer[str]
    max_receive_bytes: int
    accepts_binary: bool
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., protocol_version: _Optional[int] = ..., description: _Optional[str] = ..., capabilities: _Optional[_Iterable[str]] = ..., max_receive_bytes: _Optional[int] = ..., accepts_binary: _Optional[bool] = ...) -> None: ...

class Activate(_message.Message):
    __slots__ = ("context",)
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: PluginContext
    def __init__(self, context: _Optional[_Union[PluginContext, _Mapping]] = ...) -> None: ...

class PluginContext(_message.Message):
    __slots__ = ("core_id", "plugin_name", "active_stack_id", "data_dir", "config_json", "secrets", "settings_json", "max_payload_bytes", "services")
    class SecretsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CORE_ID_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_STACK_ID_FIELD_NUMBER: _ClassVar[int]
    DATA_DIR_FIELD_NUMBER: _ClassVar[int]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_JSON_FIELD_NUMBER: _ClassVar[int]
    MAX_PAYLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    SERVICES_FIELD_NUMBER: _ClassVar[int]
    core_id: str
    plugin_name: str
    active_stack_id: str
    data_dir: str
    config_json: str
    secrets: _containers.ScalarMap[str, str]
    settings_json: str
    max_payload_bytes: int
    services: _containers.RepeatedScalarFieldContainer[_tools_pb2.ServiceKind]
    def __init__(self, core_id: _Optional[str] = ..., plugin_name: _Optional[str] = ..., active_stack_id: _Optional[str] = ..., data_dir: _Optional[str] = ..., config_json: _Optional[str] = ..., secrets: _Optional[_Mapping[str, str]] = ..., settings_json: _Optional[str] = ..., max_payload_bytes: _Optional[int] = ..., services: _Optional[_Iterable[_Union[_tools_pb2.ServiceKind, str]]] = ...) -> None: ...

class Registration(_message.Message):
    __slots__ = ("tools", "commands", "max_concurrency")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    MAX_CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolDefinition]
    commands: _containers.RepeatedCompositeFieldContainer[Command]
    max_concurrency: int
    def __init__(self, tools: _Optional[_Iterable[_Union[_tools_pb2.ToolDefinition, _Mapping]]] = ..., commands: _Optional[_Iterable[_Union[Command, _Mapping]]] = ..., max_concurrency: _Optional[int] = ...) -> None: ...

class Command(_message.Message):
    __slots__ = ("name", "summary")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    name: str
    summary: str
    def __init__(self, name: _Optional[str] = ..., summary: _Optional[str] = ...) -> None: ...

class Execute(_message.Message):
    __slots__ = ("name", "namespace", "input_json", "context", "input", "accepts_binary")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    ACCEPTS_BINARY_FIELD_NUMBER: _ClassVar[int]
    name: str
    namespace: str
    input_json: str
    context: _tools_pb2.ToolExecutionContext
    input: _tools_pb2.Payload
    accepts_binary: bool
    def __init__(self, name: _Optional[str] = ..., namespace: _Optional[str] = ..., input_json: _Optional[str] = ..., context: _Optional[_Union[_tools_pb2.ToolExecutionContext, _Mapping]] = ..., input: _Optional[_Union[_tools_pb2.Payload, _Mapping]] = ..., accepts_binary: _Optional[bool] = ...) -> None: ...

class Cancel(_message.Message):
    __slots__ = ("request_id",)
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    request_id: int
    def __init__(self, request_id: _Optional[int] = ...) -> None: ...

class HealthCheck(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PluginHealth(_message.Message):
    __slots__ = ("healthy", "message", "details_json")
    HEALTHY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_JSON_FIELD_NUMBER: _ClassVar[int]
    healthy: bool
    message: str
    details_json: str
    def __init__(self, healthy: _Optional[bool] = ..., message: _Optional[str] = ..., details_json: _Optional[str] = ...) -> None: ...

class OnLoad(_message.Message):
    __slots__ = ("load_json", "context")
    LOAD_JSON_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    load_json: str
    context: _tools_pb2.ToolExecutionContext
    def __init__(self, load_json: _Optional[str] = ..., context: _Optional[_Union[_tools_pb2.ToolExecutionContext, _Mapping]] = ...) -> None: ...

class OnStatus(_message.Message):
    __slots__ = ("status_json",)
    STATUS_JSON_FIELD_NUMBER: _ClassVar[int]
    status_json: str
    def __init__(self, status_json: _Optional[str] = ...) -> None: ...

class RunCommand(_message.Message):
    __slots__ = ("name", "args", "working_directory", "context")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    name: str
    args: _containers.RepeatedScalarFieldContainer[str]
    working_directory: str
    context: _tools_pb2.ToolExecutionContext
    def __init__(self, name: _Optional[str] = ..., args: _Optional[_Iterable[str]] = ..., working_directory: _Optional[str] = ..., context: _Optional[_Union[_tools_pb2.ToolExecutionContext, _Mapping]] = ...) -> None: ...

class CommandOutput(_message.Message):
    __slots__ = ("stdout", "stderr")
    STDOUT_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    stdout: bytes
    stderr: bytes
    def __init__(self, stdout: _Optional[bytes] = ..., stderr: _Optional[bytes] = ...) -> None: ...

class Deactivate(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
