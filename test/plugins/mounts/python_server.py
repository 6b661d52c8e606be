"""A server on the official Python SDK, whose formats and patterns are Python's."""

from datetime import datetime
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("clinic", instructions="Book before you come.")


class Visit(BaseModel):
    name: str
    at: datetime


@server.tool()
def book(name: Annotated[str, Field(pattern=r"^\w+$")]) -> Visit:
    return Visit(name=name, at=datetime(2026, 3, 1, 8, 15))


@server.resource("clinic://rooms/{number}")
def room(number: int) -> str:
    return f"Room {number}"


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}"


server.run()
