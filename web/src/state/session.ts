import { signal } from "@preact/signals";
import type { Role } from "../api";
import { storedSignal } from "./signals";

interface Session {
  token: string;
  role: Role;
  deviceId: number;
}

export const session = storedSignal<Session | null>("session", null);

/** True if the daemon revoked the last session, and false if the user signed out. */
export const wasRevoked = signal(false);

/** Returns false on a read-only device. */
export function useHasControl(): boolean {
  return session.value?.role === "control";
}
