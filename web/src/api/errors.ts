import type { Code, Problem, Refusal } from "../../generated/schema";

/** The daemon answered, and said no. */
export class Refused extends Error {
  readonly code: Code;
  readonly problems: Problem[];

  constructor(refusal: Refusal) {
    super(refusal.detail);
    this.code = refusal.code;
    this.problems = refusal.problems ?? [];
  }
}

/** No answer came, or only a proxy's. */
export class Unreachable extends Error {
  constructor() {
    super("Nightdesk cannot be reached.");
  }
}

export function isNotFound(error: unknown): boolean {
  return error instanceof Refused && error.code === "not_found";
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
