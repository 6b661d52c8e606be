"""Stands in for `chaoscypher_core.exceptions`."""


class OperationError(Exception):
    def __init__(self, message: str, operation: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.operation = operation


class ValidationError(Exception):
    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field


class NotFoundError(Exception):
    def __init__(self, kind: str, id: object) -> None:
        self.message = f"{kind} not found: {id}"
        super().__init__(self.message)
        self.kind = kind
        self.id = id
