import type { Tracker } from ".";

export const TRACKER_TITLES: Record<Tracker, string> = {
  github: "GitHub",
  gitlab: "GitLab",
  jira: "Jira",
  linear: "Linear",
};

export const TRACKERS = Object.keys(TRACKER_TITLES) as Tracker[];
