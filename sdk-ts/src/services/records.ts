import type { Message } from "@bufbuild/protobuf";
import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import type {
  MemoryMatch as MatchMessage,
  Memory as MemoryMessage,
  MemoryRecord,
} from "../gen/tenon/v1/memory_pb.js";
import type { TrustAssessment as AssessmentMessage } from "../gen/tenon/v1/trust_pb.js";

type Kinds = Exclude<MemoryRecord["kind"], { case: undefined }>;
type Fields<Of> = Omit<Of, keyof Message>;

export type MemoryKind = Kinds["case"];

interface Interactions {
  interactionCount: number;
  /** All who wrote it, earliest first. */
  contributors: string[];
  updatedAt: Date;
}

/** A stored memory, with the fields of its kind beside those that all kinds have. */
export type Memory<Kind extends MemoryKind = MemoryKind> = Kind extends unknown
  ? Fields<Extract<Kinds, { case: Kind }>["value"]> & {
      kind: Kind;
      id: string;
      /** "plugin:<name>", "client:<name>" or "operator". */
      source: string;
      createdAt: Date;
      tags: string[];
      context?: string;
      derivedFrom: string[];
      thread?: string;
      /** Absent unless its writer said when it happened. */
      occurredAt?: Date;
      /** The ids of the memories that it corrects. */
      supersedes: string[];
      /** The corrections that took effect. With any, it is left out of search and working memory. */
      supersededBy: string[];
      /** The corrections that wait for its source or the operator to settle them. */
      disputedBy: string[];
      /** It rests on a source that is now distrusted, or was written after reading from one. */
      suspect: boolean;
    } & (Kind extends "relationship" ? Interactions : unknown)
  : never;

export interface MemoryMatch {
  memory: Memory;
  /** The memory's main text. */
  content: string;
  score: number;
  /** The cosine similarity to the query, where the memory was found by its vector. */
  similarity?: number;
  /** How many identical memories this one stands for, itself included. */
  count: number;
  /** The memories that dispute it. */
  corrections: Memory[];
}

export type TrustAssessment = Omit<Fields<AssessmentMessage>, "updatedAt"> & { updatedAt: Date };

export function toMemory<Kind extends MemoryKind>({
  id,
  source,
  createdAt,
  record,
  interactionCount,
  contributors,
  updatedAt,
  supersededBy,
  disputedBy,
  suspect,
}: MemoryMessage): Memory<Kind> {
  const { kind, occurredAt, ...labels } = fieldsOf(record);
  const memory = { kind: kind?.case, id, source, createdAt: dateOf(createdAt) };
  const interactions = kind?.case === "relationship" && {
    interactionCount,
    contributors,
    updatedAt: dateOf(updatedAt),
  };
  return {
    ...memory,
    ...interactions,
    ...fieldsOf<Message>(kind?.value),
    ...labels,
    ...(occurredAt && { occurredAt: dateOf(occurredAt) }),
    supersededBy,
    disputedBy,
    suspect,
  } as Memory<Kind>;
}

export function toMatches(matches: readonly MatchMessage[]): MemoryMatch[] {
  return matches.flatMap(({ memory, content, score, similarity, count, corrections }) => {
    if (!memory) return [];
    return {
      memory: toMemory(memory),
      content,
      score,
      ...(similarity !== undefined && { similarity }),
      // An older broker sends no count.
      count: count || 1,
      corrections: corrections.map(toMemory),
    };
  });
}

export function toAssessment(assessment: AssessmentMessage): TrustAssessment {
  const { id, entity, domain, score, evidence, source, updatedAt } = assessment;
  return { id, entity, domain, score, evidence, source, updatedAt: dateOf(updatedAt) };
}

/** Plain data, which a tool can return as it is. */
function fieldsOf<Of extends Message>(message: Of | undefined): Partial<Fields<Of>> {
  if (!message) return {};
  const { $typeName: _typeName, $unknown: _unknown, ...fields } = message;
  return fields;
}

function dateOf(timestamp: Timestamp | undefined): Date {
  return timestamp ? timestampDate(timestamp) : new Date(0);
}
