from collections.abc import AsyncGenerator, Mapping, Sequence

from tenon_sdk.gen.tenon.v1 import graph_pb2 as pb
from tenon_sdk.jsontext import stringify_argument
from tenon_sdk.services.graph_records import Template, TemplateType
from tenon_sdk.services.members import Mode, Service, member, stream_member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

CREATE = Rpc("GraphService/CreateTemplate", pb.Template)
GET = Rpc("GraphService/GetTemplate", pb.Template)
GET_MANY = Rpc("GraphService/GetTemplates", pb.TemplatePage)
UPDATE = Rpc("GraphService/UpdateTemplate", pb.Template)
DELETE = Rpc("GraphService/DeleteTemplate", pb.DeleteGraphItemResponse)
LIST = Rpc("GraphService/ListTemplates", pb.TemplatePage)
COUNT = Rpc("GraphService/CountTemplates", pb.GraphCount)


class Templates(Service[Mode]):
    @member
    async def create_template(
        self,
        name: str,
        type: TemplateType,
        *,
        description: str | None = None,
        schema: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Template:
        request = build(
            pb.CreateTemplateRequest,
            name=name,
            type=type,
            description=description,
            schema_json=stringify_argument("schema", schema),
            stack_id=stack_id,
        )
        return to_record(Template, await self._link.unary(CREATE, request))

    @member
    async def get_template(
        self, id: str, *, include_distrusted: bool = False, stack_id: str | None = None
    ) -> Template | None:
        request = build(
            pb.GetGraphItemRequest, id=id, include_distrusted=include_distrusted, stack_id=stack_id
        )
        found = await self._link.find(GET, request)
        return None if found is None else to_record(Template, found)

    @member
    async def get_templates(self, ids: Sequence[str], *, stack_id: str | None = None) -> list[Template]:
        """In the order asked for, less those that do not exist."""
        found = await self._link.unary(GET_MANY, build(pb.GetGraphItemsRequest, ids=ids, stack_id=stack_id))
        return [to_record(Template, template) for template in found.templates]

    @member
    async def update_template(
        self,
        id: str,
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, object] | None = None,
        stack_id: str | None = None,
    ) -> Template:
        """Changes only what is given."""
        request = build(
            pb.UpdateTemplateRequest,
            id=id,
            name=name,
            description=description,
            schema_json=stringify_argument("schema", schema),
            stack_id=stack_id,
        )
        return to_record(Template, await self._link.unary(UPDATE, request))

    @member
    async def delete_template(self, id: str, *, force: bool = False, stack_id: str | None = None) -> None:
        """One that is in use needs `force`. What used it then has no template."""
        await self._link.unary(DELETE, build(pb.DeleteTemplateRequest, id=id, force=force, stack_id=stack_id))

    @stream_member
    async def list_templates(
        self,
        *,
        type: TemplateType | None = None,
        page_size: int | None = None,
        include_distrusted: bool = False,
        stack_id: str | None = None,
    ) -> AsyncGenerator[Template, None]:
        """Oldest first. Pages are fetched as the loop reaches them."""
        request = build(
            pb.ListTemplatesRequest,
            type=type,
            page_size=page_size,
            include_distrusted=include_distrusted,
            stack_id=stack_id,
        )
        async for page in self._link.pages(LIST, request):
            for template in page.templates:
                yield to_record(Template, template)

    @member
    async def count_templates(self, *, type: TemplateType | None = None, stack_id: str | None = None) -> int:
        request = build(pb.CountTemplatesRequest, type=type, stack_id=stack_id)
        return (await self._link.unary(COUNT, request)).count
