import type { ComponentChildren, VNode } from "preact";
import { Unreachable } from "../api/errors";
import type { Reading } from "../state/queries";
import { capitalized } from "./format";
import { Empty } from "./Notice";

interface LoadedProps<T> {
  reading: Reading<T>;
  children: (data: T) => ComponentChildren;
}

/** Draws its children once there is something to show, and otherwise says why there is not. */
export function Loaded<T>({ reading: { data, error }, children }: LoadedProps<T>): VNode {
  if (data !== undefined) return <>{children(data)}</>;
  if (error instanceof Unreachable) {
    return (
      <Empty icon="clock" title="Not on this device yet" hint="It loads once Nightdesk answers." />
    );
  }
  if (error) {
    return <Empty icon="alert" title="This cannot be shown" hint={capitalized(error.message)} />;
  }
  return <p class="loading muted">Loading…</p>;
}
