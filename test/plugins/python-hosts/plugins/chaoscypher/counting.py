"""What the tool beside it imports."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import LiteralString


def count_words(text: LiteralString) -> int:
    return len(text.split())


class Borrowed:
    tool_id = "text.borrowed"
    category = name = description = "borrowed"
    input_schema = None

    async def execute(self, inputs, context):
        return {}
