from contextlib import aclosing

from tenon_sdk.cancellation import Cancellation
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import workflows_pb2 as pb
from tenon_sdk.jsontext import JsonObject, parse_object, stringify_argument
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.wire.channel import Rpc, build
from tenon_sdk.wire.status import from_failure

RUN = Rpc("WorkflowService/RunWorkflow", pb.RunWorkflowResponse)


class Workflows(Service[Mode]):
    """Runs workflows, which a plugin needs the `tools.call` permission for.

    A run is durable: giving up the wait leaves it going, as an operation of the kind "workflow".
    """

    @member
    async def run(
        self,
        name: str,
        input: object = None,
        *,
        stack_id: str | None = None,
        cancellation: Cancellation | None = None,
    ) -> JsonObject:
        """Runs an added workflow to its end. Gives its output, or raises its failure."""
        return await self._run(input, cancellation, name=name, stack_id=stack_id)

    @member
    async def run_yaml(
        self,
        yaml: str,
        input: object = None,
        *,
        stack_id: str | None = None,
        cancellation: Cancellation | None = None,
    ) -> JsonObject:
        """The same for the text of a workflow, which need not have been added."""
        return await self._run(
            input, cancellation, source=build(pb.WorkflowSource, yaml=yaml), stack_id=stack_id
        )

    async def _run(self, input: object, cancellation: Cancellation | None, **fields: object) -> JsonObject:
        request = build(pb.RunWorkflowRequest, input_json=stringify_argument("input", input), **fields)
        if cancellation:
            cancellation.check()
        async with aclosing(self._link.stream(RUN, request, cancellation)) as events:
            async for event in events:
                if event.ended.state == "succeeded":
                    return parse_object(event.ended.output_json)
                if event.HasField("ended"):
                    raise from_failure(event.ended.failure)
        if cancellation:
            cancellation.check()
        raise TenonError(Code.UNAVAILABLE, "The broker did not say how the run ended", may_have_run=True)
