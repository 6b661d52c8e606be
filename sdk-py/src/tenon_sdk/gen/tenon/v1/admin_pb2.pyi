import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from tenon_sdk.gen.tenon.v1 import plugin_pb2 as _plugin_pb2
from tenon_sdk.gen.tenon.v1 import stacks_pb2 as _stacks_pb2
from tenon_sdk.gen.tenon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetStatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ("core_id", "version", "protocol_version", "pid", "home", "started_at", "active_stack_id", "plugins", "warnings", "stacks", "embedding", "models", "mcp_url", "listen_address", "database", "disk", "http_url", "pending_config")
    CORE_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_STACK_ID_FIELD_NUMBER: _ClassVar[int]
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    STACKS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    MCP_URL_FIELD_NUMBER: _ClassVar[int]
    LISTEN_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATABASE_FIELD_NUMBER: _ClassVar[int]
    DISK_FIELD_NUMBER: _ClassVar[int]
    HTTP_URL_FIELD_NUMBER: _ClassVar[int]
    PENDING_CONFIG_FIELD_NUMBER: _ClassVar[int]
    core_id: str
    version: str
    protocol_version: int
    pid: int
    home: str
    started_at: _timestamp_pb2.Timestamp
    active_stack_id: str
    plugins: _containers.RepeatedCompositeFieldContainer[PluginStatus]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    stacks: _containers.RepeatedCompositeFieldContainer[_stacks_pb2.Stack]
    embedding: EmbeddingStatus
    models: ModelStatus
    mcp_url: str
    listen_address: str
    database: str
    disk: DiskUsage
    http_url: str
    pending_config: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, core_id: _Optional[str] = ..., version: _Optional[str] = ..., protocol_version: _Optional[int] = ..., pid: _Optional[int] = ..., home: _Optional[str] = ..., started_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., active_stack_id: _Optional[str] = ..., plugins: _Optional[_Iterable[_Union[PluginStatus, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., stacks: _Optional[_Iterable[_Union[_stacks_pb2.Stack, _Mapping]]] = ..., embedding: _Optional[_Union[EmbeddingStatus, _Mapping]] = ..., models: _Optional[_Union[ModelStatus, _Mapping]] = ..., mcp_url: _Optional[str] = ..., listen_address: _Optional[str] = ..., database: _Optional[str] = ..., disk: _Optional[_Union[DiskUsage, _Mapping]] = ..., http_url: _Optional[str] = ..., pending_config: _Optional[_Iterable[str]] = ...) -> None: ...

class DiskUsage(_message.Message):
    __slots__ = ("measured_at", "database_bytes", "database_free_bytes", "database", "home")
    class DatabaseEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class HomeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MEASURED_AT_FIELD_NUMBER: _ClassVar[int]
    DATABASE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATABASE_FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATABASE_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    measured_at: _timestamp_pb2.Timestamp
    database_bytes: int
    database_free_bytes: int
    database: _containers.ScalarMap[str, int]
    home: _containers.ScalarMap[str, int]
    def __init__(self, measured_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., database_bytes: _Optional[int] = ..., database_free_bytes: _Optional[int] = ..., database: _Optional[_Mapping[str, int]] = ..., home: _Optional[_Mapping[str, int]] = ...) -> None: ...

class EmbeddingStatus(_message.Message):
    __slots__ = ("model", "dimensions", "embedded", "waiting", "skipped", "error")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    model: str
    dimensions: int
    embedded: int
    waiting: int
    skipped: int
    error: str
    def __init__(self, model: _Optional[str] = ..., dimensions: _Optional[int] = ..., embedded: _Optional[int] = ..., waiting: _Optional[int] = ..., skipped: _Optional[int] = ..., error: _Optional[str] = ...) -> None: ...

class ModelStatus(_message.Message):
    __slots__ = ("chat_model", "embedding_model", "usage")
    CHAT_MODEL_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_MODEL_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    chat_model: str
    embedding_model: str
    usage: _containers.RepeatedCompositeFieldContainer[ModelUsage]
    def __init__(self, chat_model: _Optional[str] = ..., embedding_model: _Optional[str] = ..., usage: _Optional[_Iterable[_Union[ModelUsage, _Mapping]]] = ...) -> None: ...

class ModelUsage(_message.Message):
    __slots__ = ("principal", "model", "requests", "prompt_tokens", "completion_tokens", "total_tokens")
    PRINCIPAL_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    PROMPT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_TOKENS_FIELD_NUMBER: _ClassVar[int]
    principal: str
    model: str
    requests: int
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    def __init__(self, principal: _Optional[str] = ..., model: _Optional[str] = ..., requests: _Optional[int] = ..., prompt_tokens: _Optional[int] = ..., completion_tokens: _Optional[int] = ..., total_tokens: _Optional[int] = ...) -> None: ...

class PluginStatus(_message.Message):
    __slots__ = ("name", "state", "reason", "origin", "path", "version", "description", "capabilities", "permissions", "pid", "restarts", "health", "tools", "commands", "warnings", "status_json", "sandbox", "replicas", "installed", "debugging")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    STATUS_JSON_FIELD_NUMBER: _ClassVar[int]
    SANDBOX_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    INSTALLED_FIELD_NUMBER: _ClassVar[int]
    DEBUGGING_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: str
    reason: str
    origin: str
    path: str
    version: str
    description: str
    capabilities: _containers.RepeatedScalarFieldContainer[str]
    permissions: _containers.RepeatedScalarFieldContainer[str]
    pid: int
    restarts: int
    health: _plugin_pb2.PluginHealth
    tools: _containers.RepeatedScalarFieldContainer[str]
    commands: _containers.RepeatedCompositeFieldContainer[_plugin_pb2.Command]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    status_json: str
    sandbox: str
    replicas: _containers.RepeatedCompositeFieldContainer[ReplicaStatus]
    installed: InstalledPackage
    debugging: bool
    def __init__(self, name: _Optional[str] = ..., state: _Optional[str] = ..., reason: _Optional[str] = ..., origin: _Optional[str] = ..., path: _Optional[str] = ..., version: _Optional[str] = ..., description: _Optional[str] = ..., capabilities: _Optional[_Iterable[str]] = ..., permissions: _Optional[_Iterable[str]] = ..., pid: _Optional[int] = ..., restarts: _Optional[int] = ..., health: _Optional[_Union[_plugin_pb2.PluginHealth, _Mapping]] = ..., tools: _Optional[_Iterable[str]] = ..., commands: _Optional[_Iterable[_Union[_plugin_pb2.Command, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., status_json: _Optional[str] = ..., sandbox: _Optional[str] = ..., replicas: _Optional[_Iterable[_Union[ReplicaStatus, _Mapping]]] = ..., installed: _Optional[_Union[InstalledPackage, _Mapping]] = ..., debugging: _Optional[bool] = ...) -> None: ...

class InstalledPackage(_message.Message):
    __slots__ = ("origin", "digest", "resolved", "signer", "previous_version")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    SIGNER_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_VERSION_FIELD_NUMBER: _ClassVar[int]
    origin: str
    digest: str
    resolved: str
    signer: str
    previous_version: str
    def __init__(self, origin: _Optional[str] = ..., digest: _Optional[str] = ..., resolved: _Optional[str] = ..., signer: _Optional[str] = ..., previous_version: _Optional[str] = ...) -> None: ...

class ReplicaStatus(_message.Message):
    __slots__ = ("number", "state", "reason", "pid", "restarts", "health", "running_calls")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    RUNNING_CALLS_FIELD_NUMBER: _ClassVar[int]
    number: int
    state: str
    reason: str
    pid: int
    restarts: int
    health: _plugin_pb2.PluginHealth
    running_calls: int
    def __init__(self, number: _Optional[int] = ..., state: _Optional[str] = ..., reason: _Optional[str] = ..., pid: _Optional[int] = ..., restarts: _Optional[int] = ..., health: _Optional[_Union[_plugin_pb2.PluginHealth, _Mapping]] = ..., running_calls: _Optional[int] = ...) -> None: ...

class ListPluginsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListPluginsResponse(_message.Message):
    __slots__ = ("plugins",)
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    plugins: _containers.RepeatedCompositeFieldContainer[PluginStatus]
    def __init__(self, plugins: _Optional[_Iterable[_Union[PluginStatus, _Mapping]]] = ...) -> None: ...

class PluginEvent(_message.Message):
    __slots__ = ("progress", "plugin")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    progress: str
    plugin: PluginStatus
    def __init__(self, progress: _Optional[str] = ..., plugin: _Optional[_Union[PluginStatus, _Mapping]] = ...) -> None: ...

class AddPluginRequest(_message.Message):
    __slots__ = ("path", "git_url", "archive_url", "npm", "pypi", "mcp", "link", "replace", "accept_permissions")
    PATH_FIELD_NUMBER: _ClassVar[int]
    GIT_URL_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_URL_FIELD_NUMBER: _ClassVar[int]
    NPM_FIELD_NUMBER: _ClassVar[int]
    PYPI_FIELD_NUMBER: _ClassVar[int]
    MCP_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    path: str
    git_url: str
    archive_url: str
    npm: str
    pypi: str
    mcp: McpServer
    link: bool
    replace: bool
    accept_permissions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, path: _Optional[str] = ..., git_url: _Optional[str] = ..., archive_url: _Optional[str] = ..., npm: _Optional[str] = ..., pypi: _Optional[str] = ..., mcp: _Optional[_Union[McpServer, _Mapping]] = ..., link: _Optional[bool] = ..., replace: _Optional[bool] = ..., accept_permissions: _Optional[_Iterable[str]] = ...) -> None: ...

class McpServer(_message.Message):
    __slots__ = ("name", "command", "cwd", "env", "url", "headers", "secrets_from")
    class EnvEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    CWD_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FROM_FIELD_NUMBER: _ClassVar[int]
    name: str
    command: _containers.RepeatedScalarFieldContainer[str]
    cwd: str
    env: _containers.ScalarMap[str, str]
    url: str
    headers: _containers.ScalarMap[str, str]
    secrets_from: McpSecretSource
    def __init__(self, name: _Optional[str] = ..., command: _Optional[_Iterable[str]] = ..., cwd: _Optional[str] = ..., env: _Optional[_Mapping[str, str]] = ..., url: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., secrets_from: _Optional[_Union[McpSecretSource, _Mapping]] = ...) -> None: ...

class McpSecretSource(_message.Message):
    __slots__ = ("file", "server")
    FILE_FIELD_NUMBER: _ClassVar[int]
    SERVER_FIELD_NUMBER: _ClassVar[int]
    file: str
    server: str
    def __init__(self, file: _Optional[str] = ..., server: _Optional[str] = ...) -> None: ...

class LoadPluginRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class ReloadPluginRequest(_message.Message):
    __slots__ = ("name", "accept_permissions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    accept_permissions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., accept_permissions: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdatePluginRequest(_message.Message):
    __slots__ = ("name", "accept_permissions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    accept_permissions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., accept_permissions: _Optional[_Iterable[str]] = ...) -> None: ...

class RollBackPluginRequest(_message.Message):
    __slots__ = ("name", "accept_permissions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_PERMISSIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    accept_permissions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., accept_permissions: _Optional[_Iterable[str]] = ...) -> None: ...

class DebugPluginRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class DebugPluginResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class UnloadPluginRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class UnloadPluginResponse(_message.Message):
    __slots__ = ("plugin",)
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    plugin: PluginStatus
    def __init__(self, plugin: _Optional[_Union[PluginStatus, _Mapping]] = ...) -> None: ...

class RemovePluginRequest(_message.Message):
    __slots__ = ("name", "keep_data")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEEP_DATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    keep_data: bool
    def __init__(self, name: _Optional[str] = ..., keep_data: _Optional[bool] = ...) -> None: ...

class RemovePluginResponse(_message.Message):
    __slots__ = ("kept_path",)
    KEPT_PATH_FIELD_NUMBER: _ClassVar[int]
    kept_path: str
    def __init__(self, kept_path: _Optional[str] = ...) -> None: ...

class ReadPluginLogRequest(_message.Message):
    __slots__ = ("name", "lines", "follow")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    name: str
    lines: int
    follow: bool
    def __init__(self, name: _Optional[str] = ..., lines: _Optional[int] = ..., follow: _Optional[bool] = ...) -> None: ...

class PluginLogLines(_message.Message):
    __slots__ = ("lines",)
    LINES_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, lines: _Optional[_Iterable[str]] = ...) -> None: ...

class GetPluginConfigRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetPluginConfigResponse(_message.Message):
    __slots__ = ("config_json", "schema_json", "violations", "secrets")
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    schema_json: str
    violations: _containers.RepeatedCompositeFieldContainer[_tools_pb2.Violation]
    secrets: _containers.RepeatedCompositeFieldContainer[PluginSecret]
    def __init__(self, config_json: _Optional[str] = ..., schema_json: _Optional[str] = ..., violations: _Optional[_Iterable[_Union[_tools_pb2.Violation, _Mapping]]] = ..., secrets: _Optional[_Iterable[_Union[PluginSecret, _Mapping]]] = ...) -> None: ...

class PluginSecret(_message.Message):
    __slots__ = ("key", "origin")
    KEY_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    key: str
    origin: str
    def __init__(self, key: _Optional[str] = ..., origin: _Optional[str] = ...) -> None: ...

class SetPluginConfigRequest(_message.Message):
    __slots__ = ("name", "key", "value_json", "changes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_JSON_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    name: str
    key: str
    value_json: str
    changes: _containers.RepeatedCompositeFieldContainer[ConfigChange]
    def __init__(self, name: _Optional[str] = ..., key: _Optional[str] = ..., value_json: _Optional[str] = ..., changes: _Optional[_Iterable[_Union[ConfigChange, _Mapping]]] = ...) -> None: ...

class ConfigChange(_message.Message):
    __slots__ = ("key", "value_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    value_json: str
    def __init__(self, key: _Optional[str] = ..., value_json: _Optional[str] = ...) -> None: ...

class SetPluginConfigResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SetPluginSecretRequest(_message.Message):
    __slots__ = ("name", "key", "value", "keep")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    name: str
    key: str
    value: str
    keep: bool
    def __init__(self, name: _Optional[str] = ..., key: _Optional[str] = ..., value: _Optional[str] = ..., keep: _Optional[bool] = ...) -> None: ...

class SetPluginSecretResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListSecretsRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class ListSecretsResponse(_message.Message):
    __slots__ = ("secrets",)
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    secrets: _containers.RepeatedCompositeFieldContainer[SecretName]
    def __init__(self, secrets: _Optional[_Iterable[_Union[SecretName, _Mapping]]] = ...) -> None: ...

class SecretName(_message.Message):
    __slots__ = ("name", "key", "kept", "problem")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    name: str
    key: str
    kept: bool
    problem: str
    def __init__(self, name: _Optional[str] = ..., key: _Optional[str] = ..., kept: _Optional[bool] = ..., problem: _Optional[str] = ...) -> None: ...

class DeleteSecretRequest(_message.Message):
    __slots__ = ("name", "key")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    name: str
    key: str
    def __init__(self, name: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...

class DeleteSecretResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RotateSecretKeyRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RotateSecretKeyResponse(_message.Message):
    __slots__ = ("secrets", "place")
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    secrets: int
    place: str
    def __init__(self, secrets: _Optional[int] = ..., place: _Optional[str] = ...) -> None: ...

class ListRulesRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRulesResponse(_message.Message):
    __slots__ = ("rules", "next_page_token")
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[Rule]
    next_page_token: str
    def __init__(self, rules: _Optional[_Iterable[_Union[Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Rule(_message.Message):
    __slots__ = ("number", "tools", "callers", "condition", "decision", "reason")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    CALLERS_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    number: int
    tools: _containers.RepeatedScalarFieldContainer[str]
    callers: _containers.RepeatedScalarFieldContainer[str]
    condition: str
    decision: str
    reason: str
    def __init__(self, number: _Optional[int] = ..., tools: _Optional[_Iterable[str]] = ..., callers: _Optional[_Iterable[str]] = ..., condition: _Optional[str] = ..., decision: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class CheckRulesRequest(_message.Message):
    __slots__ = ("tool", "input_json", "caller")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    tool: str
    input_json: str
    caller: str
    def __init__(self, tool: _Optional[str] = ..., input_json: _Optional[str] = ..., caller: _Optional[str] = ...) -> None: ...

class CheckRulesResponse(_message.Message):
    __slots__ = ("rule", "decision", "reason")
    RULE_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    rule: int
    decision: str
    reason: str
    def __init__(self, rule: _Optional[int] = ..., decision: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class ListWithheldToolsRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class ListWithheldToolsResponse(_message.Message):
    __slots__ = ("tools",)
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[WithheldTool]
    def __init__(self, tools: _Optional[_Iterable[_Union[WithheldTool, _Mapping]]] = ...) -> None: ...

class WithheldTool(_message.Message):
    __slots__ = ("id", "pinned_json", "present_json", "digest")
    ID_FIELD_NUMBER: _ClassVar[int]
    PINNED_JSON_FIELD_NUMBER: _ClassVar[int]
    PRESENT_JSON_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    id: str
    pinned_json: str
    present_json: str
    digest: str
    def __init__(self, id: _Optional[str] = ..., pinned_json: _Optional[str] = ..., present_json: _Optional[str] = ..., digest: _Optional[str] = ...) -> None: ...

class AcceptToolsRequest(_message.Message):
    __slots__ = ("name", "digests")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    digests: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., digests: _Optional[_Iterable[str]] = ...) -> None: ...

class AcceptToolsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReloadConfigRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReloadConfigResponse(_message.Message):
    __slots__ = ("applied", "need_restart", "failures")
    APPLIED_FIELD_NUMBER: _ClassVar[int]
    NEED_RESTART_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    applied: _containers.RepeatedScalarFieldContainer[str]
    need_restart: _containers.RepeatedScalarFieldContainer[str]
    failures: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, applied: _Optional[_Iterable[str]] = ..., need_restart: _Optional[_Iterable[str]] = ..., failures: _Optional[_Iterable[str]] = ...) -> None: ...

class RunPluginCommandRequest(_message.Message):
    __slots__ = ("plugin", "command", "args", "working_directory")
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    plugin: str
    command: str
    args: _containers.RepeatedScalarFieldContainer[str]
    working_directory: str
    def __init__(self, plugin: _Optional[str] = ..., command: _Optional[str] = ..., args: _Optional[_Iterable[str]] = ..., working_directory: _Optional[str] = ...) -> None: ...

class CommandEvent(_message.Message):
    __slots__ = ("output", "exit_code", "progress")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    output: _plugin_pb2.CommandOutput
    exit_code: int
    progress: _tools_pb2.Progress
    def __init__(self, output: _Optional[_Union[_plugin_pb2.CommandOutput, _Mapping]] = ..., exit_code: _Optional[int] = ..., progress: _Optional[_Union[_tools_pb2.Progress, _Mapping]] = ...) -> None: ...
