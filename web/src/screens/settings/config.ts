import type { Json, Settings } from "../../api";

/** The value in force at a key like `limits.enabled`. */
export function valueAt({ settings }: Settings, key: string): unknown {
  return key.split(".").reduce<unknown>((table, part) => (table as Json | null)?.[part], settings);
}

export function textAt(settings: Settings, key: string): string {
  return String(valueAt(settings, key) ?? "");
}

/** A merge patch that sets these keys. Null takes one back to its default. */
export function patchOf(values: [key: string, value: unknown][]): Json {
  const patch: Json = {};
  for (const [key, value] of values) {
    const [table = key, inner] = key.split(".");
    patch[table] = inner ? { ...(patch[table] as Json | undefined), [inner]: value } : value;
  }
  return patch;
}
