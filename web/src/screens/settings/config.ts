import type { Json, Settings } from "../../api";
import type { Fields } from "../../ui/Form";

/** A field of a form, named after its key in the settings. */
export interface Setting {
  name: string;
  label: string;
  hint: string;
  kind: "number" | "code";
  placeholder?: string;
  min?: number;
  max?: number;
  step?: number;
}

/** The value in force at a key like `limits.enabled`. */
export function valueAt({ settings }: Settings, key: string): unknown {
  return key.split(".").reduce<unknown>((table, part) => (table as Json | null)?.[part], settings);
}

export function textAt(settings: Settings, key: string): string {
  return String(valueAt(settings, key) ?? "");
}

/** Only what the form changed, so that defaults stay out of the file. */
export function changesTo(
  settings: Settings,
  keys: Pick<Setting, "name" | "kind">[],
  fields: Fields,
): Json {
  const changed = keys.filter(({ name }) => fields(name) !== textAt(settings, name));
  return patchOf(
    changed.map(({ name, kind }) => {
      const text = fields(name);
      return [name, text === "" ? null : kind === "number" ? Number(text) : text];
    }),
  );
}

/** A merge patch that sets these keys. Null takes one back to its default. */
function patchOf(values: [key: string, value: unknown][]): Json {
  const patch: Json = {};
  for (const [key, value] of values) {
    const [table = key, inner] = key.split(".");
    patch[table] = inner ? { ...(patch[table] as Json | undefined), [inner]: value } : value;
  }
  return patch;
}
