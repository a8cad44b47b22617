// The events and rules that every server gets: 100 channels of 1,000 have a rule, which
// skips one user in ten. So 9% of the events match.

export const CHANNELS = Array.from({ length: 100 }, (_, number) => `ch-${number}`);
export const IGNORED_USER = "U0";
/** After this many events, each user has written once in each channel, and the pattern repeats. */
export const CYCLE = 10_000;

// Multiplying by 613 scatters the channels, so that the matches are spread evenly.
const channelOf = (number) => `ch-${(number * 613) % 1000}`;
const userOf = (number) => `U${Math.floor((number % CYCLE) / 1000 + number) % 10}`;
const WATCHED = new Set(CHANNELS);

/** Whether the event with this id, which ends in its number, runs a rule. */
export function matches(id) {
  const number = Number(id.split("-").at(-1));
  return WATCHED.has(channelOf(number)) && userOf(number) !== IGNORED_USER;
}

/** The id is in the data too, so that an action can say which event it was for. */
export const eventWithId = (id, number, changes) => ({
  id,
  source: "bench",
  type: "custom.chat",
  data: {
    id,
    channel: channelOf(number),
    user: userOf(number),
    text: "the disk is full again; ".repeat(8),
    ...changes,
  },
});

export const event = (prefix, number, changes) =>
  eventWithId(`${prefix}-${number}`, number, changes);

export const rule = (channel, changes) => ({
  id: channel,
  trigger: { type: "custom.chat" },
  when: { channel, user: { not: IGNORED_USER } },
  actions: [{ type: "board.add", title: `\${id}` }],
  ...changes,
});
