from tenon_sdk.services.events import Events
from tenon_sdk.services.graph import Graph
from tenon_sdk.services.imports import Imports
from tenon_sdk.services.members import Mode
from tenon_sdk.services.memory import StoredMemories
from tenon_sdk.services.operations import Operations
from tenon_sdk.services.search import Search
from tenon_sdk.services.tools import ToolCalls
from tenon_sdk.services.trust import Trust
from tenon_sdk.services.workflows import Workflows
from tenon_sdk.services.writes import MemoryWrites


class Services(MemoryWrites[Mode], StoredMemories[Mode], Trust[Mode], ToolCalls[Mode]):
    """The members that clients and contexts share."""

    @property
    def graph(self) -> Graph[Mode]:
        return Graph(self._link)

    @property
    def search(self) -> Search[Mode]:
        """Call it to search memories. Its members also search nodes and imported chunks."""
        return Search(self._link)

    @property
    def imports(self) -> Imports[Mode]:
        return Imports(self._link)

    @property
    def operations(self) -> Operations[Mode]:
        return Operations(self._link)

    @property
    def events(self) -> Events[Mode]:
        return Events(self._link)

    @property
    def workflows(self) -> Workflows[Mode]:
        return Workflows(self._link)
