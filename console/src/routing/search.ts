// Search params are plain text. The router's default would read them as JSON, and round a long number.

/** Gives undefined for a text that is not of its kind, so that no URL is an error. */
type Param<Value> = (text: string) => Value | undefined;

export const text: Param<string> = (given) => given || undefined;

export const flag: Param<boolean> = (given) => given === "true" || undefined;

export const integer: Param<number> = (given) => (/^-?\d{1,15}$/.test(given) ? Number(given) : undefined);

export function oneOf<const Choice extends string>(...choices: Choice[]): Param<Choice> {
  return (given) => choices.find((choice) => choice === given);
}

/** A route's `validateSearch`. Every param is optional. */
export function searchParams<Params extends Record<string, Param<unknown>>>(
  params: Params,
): (search: Record<string, unknown>) => { [Name in keyof Params]?: ReturnType<Params[Name]> } {
  return (search) =>
    Object.fromEntries(
      Object.entries(params).map(([name, read]) => [name, read(String(search[name] ?? ""))]),
    ) as never;
}

export function parseSearch(query: string): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(query));
}

export function stringifySearch(search: Record<string, unknown>): string {
  const given = Object.entries(search).filter(
    ([, value]) => value !== undefined && value !== "" && value !== false,
  );
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query && `?${query}`;
}
