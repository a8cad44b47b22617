// Edits a rule one key at a time, so that keys that the form does not show stay unchanged.

import type { Json } from "../../api";

export type Path = (string | number)[];

export function valueIn(document: Json, path: Path): unknown {
  return path.reduce<unknown>((inner, key) => (inner as Json | null)?.[key], document);
}

export function listIn<T>(document: Json, path: Path): T[] {
  const value = valueIn(document, path);
  return Array.isArray(value) ? value : [];
}

/** Returns a copy with `keys` set at `path`. A key that is set to an empty value is removed. */
export function withKeys(document: Json, path: Path, keys: Json): Json {
  const [key, ...rest] = path;
  if (key === undefined) {
    const entries = Object.entries({ ...document, ...keys });
    return Object.fromEntries(entries.filter(([key, value]) => !(key in keys && isEmpty(value))));
  }
  const [index, ...inner] = rest;
  const value =
    typeof index === "number"
      ? listIn<Json>(document, [key]).map((element, position) =>
          position === index ? withKeys(element, inner, keys) : element,
        )
      : withKeys((document[key] ?? {}) as Json, rest, keys);
  return withKeys(document, [], { [key]: value });
}

function isEmpty(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.keys(value).length === 0;
  return value === undefined || value === "";
}

/** Returns the path of the first `playbook` step, which may be nested in a proposal. */
export function playbookPath(document: Json): Path | undefined {
  for (const [index, step] of listIn<Json>(document, ["actions"]).entries()) {
    const inner = step.type === "playbook" ? [] : playbookPath(step);
    if (inner) return ["actions", index, ...inner];
  }
  return undefined;
}

/** Returns the output names of the steps before the playbook step. */
export function earlierOutputs(document: Json, [, position]: Path): string[] {
  const earlier = listIn<Json>(document, ["actions"]).slice(0, Number(position));
  return earlier.flatMap(({ gives }) => (typeof gives === "string" ? gives : []));
}

/** An object within the rule, and a function that updates its keys. */
export interface RuleSection {
  keys: Json;
  set: (keys: Json) => void;
}

/** Returns the props that make a `Field` edit the key `name`. */
export function bindField(
  { keys, set }: RuleSection,
  name: string,
): { name: string; value: string; onText: (text: string) => void } {
  return { name, value: String(keys[name] ?? ""), onText: (text) => set({ [name]: text }) };
}

export function bindNumberField(
  section: RuleSection,
  name: string,
): ReturnType<typeof bindField> & { kind: "number" } {
  const onText = (text: string): void => section.set({ [name]: text && Number(text) });
  return { ...bindField(section, name), kind: "number", onText };
}
