import { useState } from "preact/hooks";

/** Returns the value from the first render, so that a dialog confirms what the user saw in it. */
export function useInitialValue<T>(value: T): T {
  return useState(() => value)[0];
}
