import type { RJSFSchema } from "@rjsf/utils";
import { createContext, type ReactNode } from "react";
import type { Violation } from "#sdk/errors";

/** One field, for what a screen adds to it. */
export interface FormField {
  /** A JSON Pointer into the form's value. */
  readonly pointer: string;
  readonly label: string;
  readonly schema: RJSFSchema;
  /** As JSON text, or undefined while it is empty. */
  readonly json: string | undefined;
  /** Any JSON will do, whatever the schema says. */
  setJson(json: string | undefined): void;
}

interface FormState {
  readonly violations: readonly Violation[];
  /** Tells the form that a field shows the violations at this pointer, until the function it gives is called. */
  claim(pointer: string): () => void;
  readonly fieldAction?: ((field: FormField) => ReactNode) | undefined;
}

export const FormContext = createContext<FormState>({ violations: [], claim: () => () => {} });

/** The object, list or union that a field lies in. */
export const ParentContext = createContext<{ readonly pointer: string; readonly label: string } | undefined>(
  undefined,
);
