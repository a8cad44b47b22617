// Changing a rule key by key, so that all which the form does not show stays as it was written.

import type { Json } from "../../api";

export type Path = (string | number)[];

export function valueIn(document: Json, path: Path): unknown {
  return path.reduce<unknown>((inner, key) => (inner as Json | null)?.[key], document);
}

export function listIn<T>(document: Json, path: Path): T[] {
  const value = valueIn(document, path);
  return Array.isArray(value) ? value : [];
}

/** A copy with these keys set at `path`. A key that is left with nothing goes. */
export function withKeys(document: Json, path: Path, keys: Json): Json {
  const [key, ...rest] = path;
  if (key === undefined) {
    const kept = Object.entries({ ...document, ...keys });
    return Object.fromEntries(kept.filter(([key, value]) => !(key in keys && isNothing(value))));
  }
  const [index, ...inner] = rest;
  const value =
    typeof index === "number"
      ? listIn<Json>(document, [key]).map((one, at) =>
          at === index ? withKeys(one, inner, keys) : one,
        )
      : withKeys((document[key] ?? {}) as Json, rest, keys);
  return withKeys(document, [], { [key]: value });
}

function isNothing(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.keys(value).length === 0;
  return value === undefined || value === "";
}

/** Where its first `playbook` step is, also inside a proposal. */
export function playbookPath(document: Json): Path | undefined {
  for (const [at, step] of listIn<Json>(document, ["actions"]).entries()) {
    const inner = step.type === "playbook" ? [] : playbookPath(step);
    if (inner) return ["actions", at, ...inner];
  }
  return undefined;
}

/** The names of what the steps before the playbook give. */
export function earlierOutputs(document: Json, [, position]: Path): string[] {
  const earlier = listIn<Json>(document, ["actions"]).slice(0, Number(position));
  return earlier.flatMap(({ gives }) => (typeof gives === "string" ? gives : []));
}

/** One table of the rule, as a part of the form sees it. */
export interface Part {
  keys: Json;
  set: (keys: Json) => void;
}

/** Makes a `Field` edit this key. */
export function bound(
  { keys, set }: Part,
  name: string,
): { name: string; value: string; onText: (text: string) => void } {
  return { name, value: String(keys[name] ?? ""), onText: (text) => set({ [name]: text }) };
}

export function boundNumber(
  part: Part,
  name: string,
): ReturnType<typeof bound> & { kind: "number" } {
  const onText = (text: string): void => part.set({ [name]: text && Number(text) });
  return { ...bound(part, name), kind: "number", onText };
}
