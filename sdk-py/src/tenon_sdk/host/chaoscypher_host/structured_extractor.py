"""Extracts an object of a given schema from a text, as a Chaos Cypher tool asks for it."""

from collections.abc import Mapping
from typing import Any

from tenon_sdk import Code, Reason, TenonError
from tenon_sdk.services.link import Awaited
from tenon_sdk.services.llm import ChatMessage, Llm

DEFAULT_SYSTEM_PROMPT = "Extract the requested data from the user's text."
DEFAULT_RETRIES = 2
# A tool may pass on its caller's number, and each retry is a request to the model.
MAX_RETRIES = 10


class StructuredExtractor:
    def __init__(self, llm: Llm[Awaited], defaults: object) -> None:
        """`defaults` is `settings.llm`."""
        self._llm = llm
        self._defaults = defaults

    async def extract_structured(
        self,
        text: str,
        json_schema: Mapping[str, object],
        system_prompt: str | None = None,
        user_instructions: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        *,
        max_retries: int | None = None,
        **_engine_options: object,
    ) -> dict[str, Any]:
        """Asks again while the answer does not fit the schema. Any other failure is raised."""
        retries = DEFAULT_RETRIES if max_retries is None else max_retries
        if not 0 <= retries <= MAX_RETRIES:
            message = f"max_retries must be from 0 to {MAX_RETRIES}, not {retries}"
            raise TenonError(Code.INVALID_ARGUMENT, message)
        if temperature is None:
            temperature = getattr(self._defaults, "extraction_temperature", None)
        if max_tokens is None:
            max_tokens = getattr(self._defaults, "extraction_max_tokens", None)
        system = system_prompt or DEFAULT_SYSTEM_PROMPT

        fault = ""
        for attempt in range(1, retries + 2):
            correction = fault and f"An earlier answer was refused. {fault}"
            messages: list[ChatMessage] = [
                {"role": "system", "content": system},
                {"role": "user", "content": _paragraphs(user_instructions, text, correction)},
            ]
            try:
                data = await self._llm.json(
                    messages, json_schema, temperature=temperature, max_tokens=max_tokens
                )
            except TenonError as error:
                if error.reason != Reason.MODEL_OUTPUT_INVALID:
                    raise
                fault = error.message
            else:
                return {**data, "_metadata": {"success": True, "attempts": attempt}}
        return {"_metadata": {"success": False, "attempts": retries + 1, "error": fault}}


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))
