import { api } from "../api";

const EVERY = 60_000;

/** Tells the daemon, once a minute at most, that the person is at the desk. */
export function reportPresence(): () => void {
  const stop = new AbortController();
  let reported = Number.NEGATIVE_INFINITY;
  const report = (): void => {
    if (Date.now() - reported < EVERY) return;
    reported = Date.now();
    // The next report makes up for one that is lost.
    api.reportPresence().catch(() => {});
  };
  for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) {
    addEventListener(kind, report, { passive: true, signal: stop.signal });
  }
  return () => stop.abort();
}
