import { useState } from "preact/hooks";

/** The value as it was when a dialog opened. A person confirms what they saw, not what came since. */
export function useOpenedWith<T>(value: T): T {
  return useState(() => value)[0];
}
