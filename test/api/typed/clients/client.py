"""Calls tools through the code that protoc made from `tenon tools --proto`, and prints what they gave."""

import os
import sys

import grpc
import tools_pb2 as tools
import tools_pb2_grpc as services

metadata = [("authorization", f"Bearer {os.environ['TENON_TOKEN']}")]

with grpc.insecure_channel(os.environ["TENON_ADDRESS"]) as channel:
    shelf = services.ShelfStub(channel)
    book = shelf.Finish(tools.Shelf_FinishRequest(title="Python", rating=4), metadata=metadata).book
    print(book.title, book.rating, str(book.HasField("author")).lower())

    claim = tools.Sources_ClaimRequest(source="python.example", statement="It rains")
    sources = services.SourcesStub(channel)
    settle = tools.Sources_SettleRequest(claim=sources.Claim(claim, metadata=metadata).claim, held=False)
    record = sources.Settle(settle, metadata=metadata)
    print(record.domain, record.failed)

    file = tools.Checksum_Sha256Request(path=sys.argv[1])
    print(services.ChecksumStub(channel).Sha256(file, metadata=metadata).bytes)

    template = tools.Template_RenderRequest(template="Hello, {{ name }}", values={"name": "world"})
    print(services.TemplateStub(channel).Render(template, metadata=metadata).text)

    addends = tools.Everything_GetSum_kebabRequest(a=0, b=2.5)
    print(services.EverythingStub(channel).GetSum_kebab(addends, metadata=metadata)["text"])

    try:
        shelf.Add(tools.Shelf_AddRequest(), metadata=metadata)
    except grpc.RpcError as error:
        print(error.details())
