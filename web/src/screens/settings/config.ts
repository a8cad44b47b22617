import type { Json, Settings } from "../../api";
import type { Fields } from "../../ui/Form";

/** A form field for a setting. `name` is the setting's key. */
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

/** Returns the value in effect for a key such as `limits.enabled`. */
export function valueAt({ settings }: Settings, key: string): unknown {
  return key.split(".").reduce<unknown>((table, part) => (table as Json | null)?.[part], settings);
}

export function textAt(settings: Settings, key: string): string {
  return String(valueAt(settings, key) ?? "");
}

/** Returns a patch with only the changed fields, so that defaults are not written to the file. */
export function changesTo(
  settings: Settings,
  keys: Pick<Setting, "name" | "kind">[],
  fields: Fields,
): Json {
  const changed = keys.filter(({ name }) => fields(name) !== textAt(settings, name));
  return patchOf(
    changed.map(({ name, kind }) => {
      const text = fields(name);
      if (text === "") return [name, null];
      return [name, kind === "number" ? Number(text) : text];
    }),
  );
}

/** Returns a merge patch that sets these keys. Null resets a key to its default. */
function patchOf(values: [key: string, value: unknown][]): Json {
  const patch: Json = {};
  for (const [key, value] of values) {
    const [table = key, inner] = key.split(".");
    patch[table] = inner ? { ...(patch[table] as Json | undefined), [inner]: value } : value;
  }
  return patch;
}
