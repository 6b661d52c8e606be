import { type DOMAttributes, useRef, useState } from "react";
import { formatJson } from "../../text/json.js";
import { confirmDiscard, useUnsavedGuard } from "../../ui/unsaved.js";

export interface Draft {
  readonly json: string;
  edit(json: string): void;
  /** Asks first if that would lose an edit. */
  replace(json: string): Promise<void>;
  /** The input can be had again from its run, so it is no longer unsaved work. */
  markRun(): void;
  /** For the element around the form. */
  readonly watchers: DOMAttributes<HTMLElement>;
}

/** The input being written. Leaving with an edit that was never run asks first. */
export function useDraft(first: () => string): Draft {
  const [json, setJson] = useState(first);
  const [kept, setKept] = useState(json);
  // The form fills in required constants by itself, which is nobody's work.
  const wasTouched = useRef(false);
  const touch = (): void => {
    wasTouched.current = true;
  };
  const isEdited = json !== kept && formatJson(json) !== formatJson(kept);
  useUnsavedGuard(isEdited);
  return {
    json,
    edit(next) {
      setJson(next);
      if (!wasTouched.current) setKept(next);
    },
    async replace(next) {
      if (isEdited && !(await confirmDiscard())) return;
      wasTouched.current = false;
      setJson(next);
      setKept(next);
    },
    markRun: () => setKept(json),
    watchers: {
      onInputCapture: touch,
      onChangeCapture: touch,
      onClickCapture: touch,
      onKeyDownCapture: touch,
      onPasteCapture: touch,
    },
  };
}
