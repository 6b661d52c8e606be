import {
  create,
  type DescMessage,
  type DescMethod,
  type DescMethodUnary,
  type DescService,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { base64Encode } from "@bufbuild/protobuf/wire";
import {
  keepPreviousData,
  onlineManager,
  QueryClient,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useCallback } from "react";
import type { TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { call } from "./client.js";
import { hasReason } from "./errors.js";
import { onSessionChange, sessionState } from "./session.js";

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: TenonError;
  }
}

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: (failures, error) => failures < 2 && hasReason(error, Reason.NoDaemon) },
    // An act fails at once while the daemon is away, and is never done later by surprise.
    // Its input may hold a secret, so it is not kept.
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

// Queries wait for the daemon and not for the internet, and are made again when it is back.
onlineManager.setEventListener((setOnline) => onSessionChange(() => setOnline(!sessionState().isAway)));

type Scope = DescService | DescMethod;

/** The start of the key of each query of a service or a method. */
export function keyOf(scope: Scope): string[] {
  return scope.kind === "service" ? [scope.typeName] : [scope.parent.typeName, scope.name];
}

/** The same text for requests that are the same. */
export function requestKey<Input extends DescMessage>(schema: Input, input: MessageInitShape<Input>): string {
  return base64Encode(toBinary(schema, create(schema, input)));
}

/** Has the queries of these services or methods made again. */
export async function invalidate(...scopes: Scope[]): Promise<void> {
  await Promise.all(scopes.map((scope) => queryClient.invalidateQueries({ queryKey: keyOf(scope) })));
}

export interface RpcOptions {
  readonly enabled?: boolean;
  /** Asks again this often while the tab is shown. */
  readonly pollMs?: number;
  /** Shows the last answer while that to a changed input is on its way. */
  readonly keepPrevious?: boolean;
}

export function useRpc<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  { enabled = true, pollMs, keepPrevious }: RpcOptions = {},
): UseQueryResult<MessageShape<Output>> {
  return useQuery<MessageShape<Output>>({
    queryKey: [...keyOf(method), requestKey(method.input, input)],
    queryFn: ({ signal }) => call(method, input, { signal }),
    enabled,
    refetchInterval: pollMs,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
}

/** For a list with `page_token`. Its data is the items of the pages so far, from the response's field `field`. */
export function usePagedRpc<
  Input extends DescMessage,
  Output extends DescMessage,
  Field extends keyof MessageShape<Output>,
>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  field: Field,
  { enabled = true, pollMs, keepPrevious }: RpcOptions = {},
): UseInfiniteQueryResult<MessageShape<Output>[Field]> {
  type Page = MessageShape<Output>;
  return useInfiniteQuery({
    queryKey: [...keyOf(method), requestKey(method.input, input), "pages"],
    queryFn: ({ signal, pageParam }): Promise<Page> =>
      call(method, { ...input, pageToken: pageParam }, { signal }),
    initialPageParam: "",
    getNextPageParam: (page: Page) => (page as { nextPageToken?: string }).nextPageToken || undefined,
    select: useCallback(
      ({ pages }: { pages: Page[] }) => pages.flatMap((page) => page[field]) as Page[Field],
      [field],
    ),
    enabled,
    refetchInterval: pollMs,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
}

/** Afterwards the queries of the method's own service are made again, and those of `invalidates`. */
export function useRpcMutation<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  { invalidates = [] }: { readonly invalidates?: readonly Scope[] } = {},
): UseMutationResult<MessageShape<Output>, TenonError, MessageInitShape<Input>> {
  return useMutation({
    mutationFn: (input: MessageInitShape<Input>) => call(method, input),
    onSettled: () => void invalidate(method.parent, ...invalidates),
  });
}
