from tenon_sdk.services.members import Mode
from tenon_sdk.services.memory import StoredMemories
from tenon_sdk.services.tools import ToolCalls
from tenon_sdk.services.trust import Trust
from tenon_sdk.services.writes import MemoryWrites


class Services(MemoryWrites[Mode], StoredMemories[Mode], Trust[Mode], ToolCalls[Mode]):
    """The members that clients and contexts share."""
