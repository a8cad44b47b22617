import type { Role } from "../api";
import { Cell, remembered, useCell } from "./cell";

interface Session {
  token: string;
  role: Role;
  deviceId: number;
}

export const session = remembered<Session | null>("session", null);

/** Whether the daemon ended the last session, as opposed to the person at this device. */
export const wasRevoked = new Cell(false);

/** False on a device that may only look. */
export function useControl(): boolean {
  return useCell(session)?.role === "control";
}
