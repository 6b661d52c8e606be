export interface OpenCall {
  readonly stackId: string | undefined;
}
