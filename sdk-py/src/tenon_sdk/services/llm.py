from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from typing_extensions import Unpack

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import llm_pb2 as pb
from tenon_sdk.jsontext import JsonObject, parse_object, stringify_argument
from tenon_sdk.services.members import Mode, Service, member
from tenon_sdk.services.records import to_record
from tenon_sdk.wire.channel import Rpc, build

CHAT = Rpc("LlmService/Chat", pb.ChatResponse)
QUEUE = Rpc("LlmService/QueueChat", pb.QueueChatResponse)
WAIT = Rpc("LlmService/WaitChat", pb.ChatResponse)
EMBED = Rpc("LlmService/Embed", pb.EmbedResponse)


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Prompt = str | Sequence[ChatMessage | Mapping[str, str]]
"""A text stands for one message from the user."""


class ChatOptions(TypedDict, total=False):
    temperature: float | None
    max_tokens: int | None
    thinking_mode: str | None
    """Passed on as the reasoning effort. By default, that of the call being handled."""


@dataclass(frozen=True)
class TokenUsage:
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


@dataclass(frozen=True)
class ChatResult:
    content: str
    model: str
    finish_reason: str
    usage: TokenUsage


@dataclass(frozen=True)
class Embeddings:
    vectors: list[list[float]]
    """In the order of the texts."""
    model: str
    usage: TokenUsage


class Llm(Service[Mode]):
    """The models in the broker's config. The broker holds the key."""

    @member
    async def chat(self, messages: Prompt, **options: Unpack[ChatOptions]) -> ChatResult:
        return _to_result(await self._link.unary(CHAT, _chat_request(messages, None, **options)))

    @member
    async def json(
        self, messages: Prompt, schema: Mapping[str, object], **options: Unpack[ChatOptions]
    ) -> JsonObject:
        """The model's answer as an object, which the broker has checked against the JSON Schema."""
        answer = await self._link.unary(CHAT, _chat_request(messages, schema, **options))
        return parse_object(answer.content)

    @member
    async def embed(self, texts: Sequence[str]) -> Embeddings:
        answer = await self._link.unary(EMBED, build(pb.EmbedRequest, texts=texts))
        vectors = [list(each.values) for each in answer.embeddings]
        return Embeddings(vectors, answer.model, to_record(TokenUsage, answer.usage))

    @member
    async def queue_operation(
        self,
        task_type: str,
        operation_name: str,
        messages: Prompt,
        temperature: float | None = None,
        max_tokens: int | None = None,
        priority: int | None = None,
        *,
        thinking_mode: str | None = None,
    ) -> str:
        """Queues a chat, and gives its task id, which is an operation's. A higher priority runs first."""
        if task_type != "chat":
            raise TenonError(Code.INVALID_ARGUMENT, f'The only task type is "chat", not "{task_type}"')
        chat = _chat_request(
            messages, None, temperature=temperature, max_tokens=max_tokens, thinking_mode=thinking_mode
        )
        request = build(pb.QueueChatRequest, chat=chat, operation_name=operation_name, priority=priority)
        return (await self._link.unary(QUEUE, request)).operation_id

    @member
    async def wait_for_result(self, task_id: str, timeout: float | None = None) -> ChatResult:
        """Fails as the chat did. Giving up after `timeout` seconds does not cancel it."""
        return _to_result(
            await self._link.wait(WAIT, build(pb.WaitChatRequest, operation_id=task_id), timeout)
        )


def _chat_request(
    messages: Prompt,
    schema: Mapping[str, object] | None,
    *,
    temperature: float | None = None,
    max_tokens: int | None = None,
    thinking_mode: str | None = None,
) -> pb.ChatRequest:
    return build(
        pb.ChatRequest,
        messages=[{"role": "user", "content": messages}] if isinstance(messages, str) else messages,
        schema_json=stringify_argument("schema", schema),
        temperature=temperature,
        max_tokens=max_tokens,
        thinking_mode=thinking_mode,
    )


def _to_result(answer: pb.ChatResponse) -> ChatResult:
    return to_record(ChatResult, answer, usage=to_record(TokenUsage, answer.usage))
