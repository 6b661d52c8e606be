from google.protobuf import any_pb2 as _any_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ServiceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SERVICE_KIND_UNSPECIFIED: _ClassVar[ServiceKind]
    SERVICE_KIND_MEMORY: _ClassVar[ServiceKind]
    SERVICE_KIND_TRUST: _ClassVar[ServiceKind]
    SERVICE_KIND_GRAPH: _ClassVar[ServiceKind]
    SERVICE_KIND_SEARCH: _ClassVar[ServiceKind]
    SERVICE_KIND_LLM: _ClassVar[ServiceKind]
    SERVICE_KIND_IMPORT: _ClassVar[ServiceKind]
    SERVICE_KIND_OPERATIONS: _ClassVar[ServiceKind]
    SERVICE_KIND_TOOLS: _ClassVar[ServiceKind]
SERVICE_KIND_UNSPECIFIED: ServiceKind
SERVICE_KIND_MEMORY: ServiceKind
SERVICE_KIND_TRUST: ServiceKind
SERVICE_KIND_GRAPH: ServiceKind
SERVICE_KIND_SEARCH: ServiceKind
SERVICE_KIND_LLM: ServiceKind
SERVICE_KIND_IMPORT: ServiceKind
SERVICE_KIND_OPERATIONS: ServiceKind
SERVICE_KIND_TOOLS: ServiceKind

class ToolDefinition(_message.Message):
    __slots__ = ("name", "namespace", "title", "description", "category", "input_schema_json", "output_schema_json", "read_only", "idempotent", "timeout_ms", "min_trust", "reads_workflow_state", "examples_json", "destructive", "mcp_json")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    MIN_TRUST_FIELD_NUMBER: _ClassVar[int]
    READS_WORKFLOW_STATE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_JSON_FIELD_NUMBER: _ClassVar[int]
    DESTRUCTIVE_FIELD_NUMBER: _ClassVar[int]
    MCP_JSON_FIELD_NUMBER: _ClassVar[int]
    name: str
    namespace: str
    title: str
    description: str
    category: str
    input_schema_json: str
    output_schema_json: str
    read_only: bool
    idempotent: bool
    timeout_ms: int
    min_trust: float
    reads_workflow_state: bool
    examples_json: _containers.RepeatedScalarFieldContainer[str]
    destructive: bool
    mcp_json: str
    def __init__(self, name: _Optional[str] = ..., namespace: _Optional[str] = ..., title: _Optional[str] = ..., description: _Optional[str] = ..., category: _Optional[str] = ..., input_schema_json: _Optional[str] = ..., output_schema_json: _Optional[str] = ..., read_only: _Optional[bool] = ..., idempotent: _Optional[bool] = ..., timeout_ms: _Optional[int] = ..., min_trust: _Optional[float] = ..., reads_workflow_state: _Optional[bool] = ..., examples_json: _Optional[_Iterable[str]] = ..., destructive: _Optional[bool] = ..., mcp_json: _Optional[str] = ...) -> None: ...

class ToolExecutionContext(_message.Message):
    __slots__ = ("call_id", "caller", "stack_id", "timeout_ms", "thinking_mode", "workflow_state_json", "services", "traceparent")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    THINKING_MODE_FIELD_NUMBER: _ClassVar[int]
    WORKFLOW_STATE_JSON_FIELD_NUMBER: _ClassVar[int]
    SERVICES_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    caller: str
    stack_id: str
    timeout_ms: int
    thinking_mode: str
    workflow_state_json: str
    services: _containers.RepeatedScalarFieldContainer[ServiceKind]
    traceparent: str
    def __init__(self, call_id: _Optional[str] = ..., caller: _Optional[str] = ..., stack_id: _Optional[str] = ..., timeout_ms: _Optional[int] = ..., thinking_mode: _Optional[str] = ..., workflow_state_json: _Optional[str] = ..., services: _Optional[_Iterable[_Union[ServiceKind, str]]] = ..., traceparent: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "message", "violations", "details_json", "reason", "may_have_run")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_JSON_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MAY_HAVE_RUN_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    violations: _containers.RepeatedCompositeFieldContainer[Violation]
    details_json: str
    reason: str
    may_have_run: bool
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., violations: _Optional[_Iterable[_Union[Violation, _Mapping]]] = ..., details_json: _Optional[str] = ..., reason: _Optional[str] = ..., may_have_run: _Optional[bool] = ...) -> None: ...

class StatusDetails(_message.Message):
    __slots__ = ("code", "message", "details")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    details: _containers.RepeatedCompositeFieldContainer[_any_pb2.Any]
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., details: _Optional[_Iterable[_Union[_any_pb2.Any, _Mapping]]] = ...) -> None: ...

class Violation(_message.Message):
    __slots__ = ("path", "message")
    PATH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    path: str
    message: str
    def __init__(self, path: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("done", "total", "message")
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    done: float
    total: float
    message: str
    def __init__(self, done: _Optional[float] = ..., total: _Optional[float] = ..., message: _Optional[str] = ...) -> None: ...

class Tool(_message.Message):
    __slots__ = ("id", "plugin", "definition", "alias")
    ID_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    ALIAS_FIELD_NUMBER: _ClassVar[int]
    id: str
    plugin: str
    definition: ToolDefinition
    alias: str
    def __init__(self, id: _Optional[str] = ..., plugin: _Optional[str] = ..., definition: _Optional[_Union[ToolDefinition, _Mapping]] = ..., alias: _Optional[str] = ...) -> None: ...

class ListToolsRequest(_message.Message):
    __slots__ = ("category", "page_size", "page_token", "id", "include_mcp_methods", "brief")
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_MCP_METHODS_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    category: str
    page_size: int
    page_token: str
    id: str
    include_mcp_methods: bool
    brief: bool
    def __init__(self, category: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., id: _Optional[str] = ..., include_mcp_methods: _Optional[bool] = ..., brief: _Optional[bool] = ...) -> None: ...

class ListToolsResponse(_message.Message):
    __slots__ = ("tools", "next_page_token")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    next_page_token: str
    def __init__(self, tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SearchToolsRequest(_message.Message):
    __slots__ = ("query", "limit", "patterns")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    query: str
    limit: int
    patterns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, query: _Optional[str] = ..., limit: _Optional[int] = ..., patterns: _Optional[_Iterable[str]] = ...) -> None: ...

class SearchToolsResponse(_message.Message):
    __slots__ = ("tools",)
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    def __init__(self, tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ...) -> None: ...

class WatchToolsRequest(_message.Message):
    __slots__ = ("include_mcp_methods",)
    INCLUDE_MCP_METHODS_FIELD_NUMBER: _ClassVar[int]
    include_mcp_methods: bool
    def __init__(self, include_mcp_methods: _Optional[bool] = ...) -> None: ...

class ToolsChanged(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Payload(_message.Message):
    __slots__ = ("json", "binary_values")
    JSON_FIELD_NUMBER: _ClassVar[int]
    BINARY_VALUES_FIELD_NUMBER: _ClassVar[int]
    json: str
    binary_values: _containers.RepeatedCompositeFieldContainer[BinaryValue]
    def __init__(self, json: _Optional[str] = ..., binary_values: _Optional[_Iterable[_Union[BinaryValue, _Mapping]]] = ...) -> None: ...

class BinaryValue(_message.Message):
    __slots__ = ("path", "data")
    PATH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    path: str
    data: bytes
    def __init__(self, path: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class CallToolRequest(_message.Message):
    __slots__ = ("tool", "input_json", "stack_id", "timeout_ms", "thinking_mode", "parent_call_id", "traceparent", "input", "accepts_binary")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    THINKING_MODE_FIELD_NUMBER: _ClassVar[int]
    PARENT_CALL_ID_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    ACCEPTS_BINARY_FIELD_NUMBER: _ClassVar[int]
    tool: str
    input_json: str
    stack_id: str
    timeout_ms: int
    thinking_mode: str
    parent_call_id: str
    traceparent: str
    input: Payload
    accepts_binary: bool
    def __init__(self, tool: _Optional[str] = ..., input_json: _Optional[str] = ..., stack_id: _Optional[str] = ..., timeout_ms: _Optional[int] = ..., thinking_mode: _Optional[str] = ..., parent_call_id: _Optional[str] = ..., traceparent: _Optional[str] = ..., input: _Optional[_Union[Payload, _Mapping]] = ..., accepts_binary: _Optional[bool] = ...) -> None: ...

class CallToolResponse(_message.Message):
    __slots__ = ("output_json", "output")
    OUTPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    output_json: str
    output: Payload
    def __init__(self, output_json: _Optional[str] = ..., output: _Optional[_Union[Payload, _Mapping]] = ...) -> None: ...

class CallEvent(_message.Message):
    __slots__ = ("id", "output_json", "failure", "progress", "elicitation", "output")
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ELICITATION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    id: int
    output_json: str
    failure: Failure
    progress: Progress
    elicitation: Elicitation
    output: Payload
    def __init__(self, id: _Optional[int] = ..., output_json: _Optional[str] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., elicitation: _Optional[_Union[Elicitation, _Mapping]] = ..., output: _Optional[_Union[Payload, _Mapping]] = ...) -> None: ...

class Elicitation(_message.Message):
    __slots__ = ("id", "name", "request_json")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_JSON_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    request_json: str
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., request_json: _Optional[str] = ...) -> None: ...

class ElicitationAnswer(_message.Message):
    __slots__ = ("elicitation_id", "result_json")
    ELICITATION_ID_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    elicitation_id: int
    result_json: str
    def __init__(self, elicitation_id: _Optional[int] = ..., result_json: _Optional[str] = ...) -> None: ...

class PipelineRequest(_message.Message):
    __slots__ = ("calls", "cancel", "max_receive_bytes", "answers_elicitations", "answers")
    CALLS_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    MAX_RECEIVE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_ELICITATIONS_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[PipelineCall]
    cancel: _containers.RepeatedScalarFieldContainer[int]
    max_receive_bytes: int
    answers_elicitations: bool
    answers: _containers.RepeatedCompositeFieldContainer[ElicitationAnswer]
    def __init__(self, calls: _Optional[_Iterable[_Union[PipelineCall, _Mapping]]] = ..., cancel: _Optional[_Iterable[int]] = ..., max_receive_bytes: _Optional[int] = ..., answers_elicitations: _Optional[bool] = ..., answers: _Optional[_Iterable[_Union[ElicitationAnswer, _Mapping]]] = ...) -> None: ...

class PipelineCall(_message.Message):
    __slots__ = ("id", "request")
    ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    id: int
    request: CallToolRequest
    def __init__(self, id: _Optional[int] = ..., request: _Optional[_Union[CallToolRequest, _Mapping]] = ...) -> None: ...

class PipelineResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[CallEvent]
    def __init__(self, events: _Optional[_Iterable[_Union[CallEvent, _Mapping]]] = ...) -> None: ...
