import type { DecisionState, Level, ReviewMode, Stance, Verdict } from "../../api";
import type { Tone } from "../../ui/Badge";

export const MODES: Record<ReviewMode, string> = {
  architecture: "Architecture",
  "tech-stack": "Choice of technology",
  debugging: "Debugging",
};

export const RISK_TONES: Record<Level, Tone> = { low: "plain", medium: "warn", high: "bad" };

export const DECISION_STATES: Record<DecisionState | "ruled", [string, Tone]> = {
  agreed: ["Agreed", "good"],
  outvoted: ["By majority", "plain"],
  open: ["In conflict", "warn"],
  ruled: ["You ruled", "plain"],
};

/** To recommend is the usual, and gets no badge. */
export const STANCES: Partial<Record<Stance, [string, Tone]>> = {
  ask: ["Asks you", "warn"],
  block: ["Blocking", "bad"],
};

export const RULED: Record<Verdict, string> = {
  approve: "Approved",
  choose: "Chose",
  revise: "Asked for changes",
  defer: "Deferred",
  abort: "Aborted",
  another_round: "Asked for one more round",
};
