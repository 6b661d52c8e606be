/** Keeps each value until the garbage collector wants its room, so that it counts against nobody's memory. */
export class WeakCache<Value extends object> {
  readonly #values = new Map<string, WeakRef<Value>>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    if (!this.get(key)) this.#values.delete(key);
  });

  get(key: string): Value | undefined {
    return this.#values.get(key)?.deref();
  }

  set(key: string, value: Value): Value {
    this.#values.set(key, new WeakRef(value));
    this.#collected.register(value, key);
    return value;
  }
}

/**
 * Remembers what was made of a JSON text, for as long as an object that holds the text lives. A thread gets a
 * new copy of that object with each task, and finds the value by the text.
 */
export function cachedByJson<Value extends object>(
  make: (json: string) => Value,
): (holder: { readonly json: string }) => Value {
  const byHolder = new WeakMap<object, Value>();
  const byText = new WeakCache<Value>();
  return (holder) => {
    let value = byHolder.get(holder);
    if (!value) {
      value = byText.get(holder.json) ?? byText.set(holder.json, make(holder.json));
      byHolder.set(holder, value);
    }
    return value;
  };
}
