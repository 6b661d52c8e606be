import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from tenon_sdk.gen.tenon.v1 import operations_pb2 as _operations_pb2
from tenon_sdk.gen.tenon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WorkflowSource(_message.Message):
    __slots__ = ("yaml", "file_name")
    YAML_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    yaml: str
    file_name: str
    def __init__(self, yaml: _Optional[str] = ..., file_name: _Optional[str] = ...) -> None: ...

class Workflow(_message.Message):
    __slots__ = ("name", "description", "input_schema_json", "step_ids", "warnings", "revision", "steps", "problems")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    STEP_IDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    input_schema_json: str
    step_ids: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    revision: str
    steps: _containers.RepeatedCompositeFieldContainer[StepOutline]
    problems: _containers.RepeatedCompositeFieldContainer[WorkflowProblem]
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., input_schema_json: _Optional[str] = ..., step_ids: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ..., revision: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[StepOutline, _Mapping]]] = ..., problems: _Optional[_Iterable[_Union[WorkflowProblem, _Mapping]]] = ...) -> None: ...

class StepOutline(_message.Message):
    __slots__ = ("id", "tool", "needs", "reads", "line")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    id: str
    tool: str
    needs: _containers.RepeatedScalarFieldContainer[str]
    reads: _containers.RepeatedScalarFieldContainer[str]
    line: int
    def __init__(self, id: _Optional[str] = ..., tool: _Optional[str] = ..., needs: _Optional[_Iterable[str]] = ..., reads: _Optional[_Iterable[str]] = ..., line: _Optional[int] = ...) -> None: ...

class WorkflowProblem(_message.Message):
    __slots__ = ("message", "path", "line", "step_id")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    STEP_ID_FIELD_NUMBER: _ClassVar[int]
    message: str
    path: str
    line: int
    step_id: str
    def __init__(self, message: _Optional[str] = ..., path: _Optional[str] = ..., line: _Optional[int] = ..., step_id: _Optional[str] = ...) -> None: ...

class WorkflowRun(_message.Message):
    __slots__ = ("operation", "yaml", "steps")
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    YAML_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    operation: _operations_pb2.Operation
    yaml: str
    steps: _containers.RepeatedCompositeFieldContainer[WorkflowStep]
    def __init__(self, operation: _Optional[_Union[_operations_pb2.Operation, _Mapping]] = ..., yaml: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[WorkflowStep, _Mapping]]] = ...) -> None: ...

class WorkflowStep(_message.Message):
    __slots__ = ("id", "tool", "state", "items", "items_ended", "failure", "started_at", "ended_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_ENDED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    tool: str
    state: str
    items: int
    items_ended: int
    failure: _tools_pb2.Failure
    started_at: _timestamp_pb2.Timestamp
    ended_at: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., tool: _Optional[str] = ..., state: _Optional[str] = ..., items: _Optional[int] = ..., items_ended: _Optional[int] = ..., failure: _Optional[_Union[_tools_pb2.Failure, _Mapping]] = ..., started_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., ended_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CheckWorkflowRequest(_message.Message):
    __slots__ = ("source", "list_problems")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LIST_PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    source: WorkflowSource
    list_problems: bool
    def __init__(self, source: _Optional[_Union[WorkflowSource, _Mapping]] = ..., list_problems: _Optional[bool] = ...) -> None: ...

class RunWorkflowRequest(_message.Message):
    __slots__ = ("name", "source", "input_json", "stack_id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    INPUT_JSON_FIELD_NUMBER: _ClassVar[int]
    STACK_ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    source: WorkflowSource
    input_json: str
    stack_id: str
    def __init__(self, name: _Optional[str] = ..., source: _Optional[_Union[WorkflowSource, _Mapping]] = ..., input_json: _Optional[str] = ..., stack_id: _Optional[str] = ...) -> None: ...

class RunWorkflowResponse(_message.Message):
    __slots__ = ("started", "step", "ended")
    STARTED_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    started: _operations_pb2.Operation
    step: WorkflowStep
    ended: _operations_pb2.Operation
    def __init__(self, started: _Optional[_Union[_operations_pb2.Operation, _Mapping]] = ..., step: _Optional[_Union[WorkflowStep, _Mapping]] = ..., ended: _Optional[_Union[_operations_pb2.Operation, _Mapping]] = ...) -> None: ...

class AddWorkflowRequest(_message.Message):
    __slots__ = ("source", "if_revision")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    IF_REVISION_FIELD_NUMBER: _ClassVar[int]
    source: WorkflowSource
    if_revision: str
    def __init__(self, source: _Optional[_Union[WorkflowSource, _Mapping]] = ..., if_revision: _Optional[str] = ...) -> None: ...

class GetWorkflowRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetWorkflowResponse(_message.Message):
    __slots__ = ("workflow", "yaml")
    WORKFLOW_FIELD_NUMBER: _ClassVar[int]
    YAML_FIELD_NUMBER: _ClassVar[int]
    workflow: Workflow
    yaml: str
    def __init__(self, workflow: _Optional[_Union[Workflow, _Mapping]] = ..., yaml: _Optional[str] = ...) -> None: ...

class GetWorkflowSchemaRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetWorkflowSchemaResponse(_message.Message):
    __slots__ = ("schema_json",)
    SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    schema_json: str
    def __init__(self, schema_json: _Optional[str] = ...) -> None: ...

class RemoveWorkflowRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class RemoveWorkflowResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListWorkflowsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListWorkflowsResponse(_message.Message):
    __slots__ = ("workflows", "next_page_token")
    WORKFLOWS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    workflows: _containers.RepeatedCompositeFieldContainer[Workflow]
    next_page_token: str
    def __init__(self, workflows: _Optional[_Iterable[_Union[Workflow, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListWorkflowRunsRequest(_message.Message):
    __slots__ = ("name", "state", "page_size", "page_token")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: str
    page_size: int
    page_token: str
    def __init__(self, name: _Optional[str] = ..., state: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListWorkflowRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[_operations_pb2.Operation]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[_operations_pb2.Operation, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetWorkflowRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListWorkflowCallsRequest(_message.Message):
    __slots__ = ("run_id", "page_size", "page_token")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    page_size: int
    page_token: str
    def __init__(self, run_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListWorkflowCallsResponse(_message.Message):
    __slots__ = ("calls", "next_page_token")
    CALLS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[_operations_pb2.Operation]
    next_page_token: str
    def __init__(self, calls: _Optional[_Iterable[_Union[_operations_pb2.Operation, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CancelWorkflowRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...
