import { EventService } from "#gen/events";
import type { Events } from "../../policy/events/events.js";
import { type Implementation, implement } from "../service.js";

export function eventService(events: Events): Implementation {
  return implement(EventService, {
    async readEvents(request, { caller, signal }, send) {
      for await (const batch of events.read(caller, request, signal)) await send(batch);
    },
    emitEvent: (request, { caller }) => events.emit(caller, request),
  });
}
