// What has been read from the daemon. A query is read again whenever one of its topics changes,
// and its last answer stays on this device for when the daemon cannot be reached.

import { useEffect, useState } from "preact/hooks";
import type { List, Page, Query, Topic } from "../api";
import { asError, Unreachable } from "../api/errors";
import { Cell, useCell } from "./cell";
import { session } from "./session";

export interface Reading<T> {
  data?: T;
  error?: Error;
  /** True until the daemon has first been asked: `data` is then from an earlier visit. */
  isKept?: boolean;
}

interface Entry {
  query: Query<unknown>;
  reading: Cell<Reading<unknown>>;
  isStale: boolean;
  loading?: Promise<void>;
}

const STORAGE_KEY = "nightdesk.last-state";
const STORED_CHARS = 1_500_000;
const MOST_ENTRIES = 100;

/** The one that was used last comes last. */
const entries = new Map<string, Entry>();
const stored = readStored();
let isStoreDue = false;

function readStored(): Map<string, unknown> {
  try {
    return new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
  } catch {
    return new Map();
  }
}

function store(): void {
  isStoreDue = false;
  if (!session.value) return;
  let room = STORED_CHARS;
  const kept: string[] = [];
  for (const pair of [...stored].reverse().slice(0, MOST_ENTRIES)) {
    const text = JSON.stringify(pair);
    if (text.length > room) continue;
    room -= text.length;
    kept.unshift(text);
  }
  localStorage.setItem(STORAGE_KEY, `[${kept.join()}]`);
}
addEventListener("pagehide", store);

session.follow(() => {
  entries.clear();
  stored.clear();
  localStorage.removeItem(STORAGE_KEY);
});

function entryOf(query: Query<unknown>): Entry {
  const entry = entries.get(query.key) ?? {
    query,
    reading: new Cell<Reading<unknown>>({ data: stored.get(query.key), isKept: true }),
    isStale: true,
  };
  entries.delete(query.key);
  for (const [key, old] of entries) {
    if (entries.size < MOST_ENTRIES) break;
    if (old.reading.isFollowed) continue;
    entries.delete(key);
    stored.delete(key);
  }
  entries.set(query.key, entry);
  return entry;
}

/** One request at a time for each query, so that answers cannot overtake each other. */
function load(entry: Entry): Promise<void> {
  if (!entry.isStale) return entry.loading ?? Promise.resolve();
  if (entry.loading) return entry.loading.then(() => load(entry));
  entry.isStale = false;
  entry.loading = read(entry).finally(() => {
    entry.loading = undefined;
  });
  return entry.loading;
}

async function read(entry: Entry): Promise<void> {
  const { key } = entry.query;
  try {
    const data = await entry.query.read();
    if (entries.get(key) !== entry) return;
    entry.reading.set({ data });
    stored.delete(key);
    stored.set(key, data);
    if (!isStoreDue) setTimeout(store, 1000);
    isStoreDue = true;
  } catch (thrown) {
    const error = asError(thrown);
    const data = error instanceof Unreachable ? entry.reading.value.data : undefined;
    entry.reading.set({ data, error });
  }
}

/** Reads again what is on the screen: all of it, or what has these topics or failed before. */
export async function refresh(topics?: Topic[]): Promise<void> {
  const affected = [...entries.values()].filter(
    ({ query, reading }) =>
      !topics ||
      reading.value.error instanceof Unreachable ||
      query.topics.some((topic) => topics.includes(topic)),
  );
  for (const entry of affected) entry.isStale = true;
  await Promise.all(affected.filter((entry) => entry.reading.isFollowed).map(load));
}

export function prefetch(query: Query<unknown>): void {
  void load(entryOf(query));
}

/** For an answer that no topic outdates: it is read again each time that it is shown. */
export function useFreshQuery<T>(query: Query<T>): Reading<T> {
  const entry = entryOf(query);
  useEffect(
    () => () => {
      entry.isStale = true;
    },
    [entry],
  );
  return useQuery(query);
}

export function useQuery<T>(query: Query<T>): Reading<T> {
  const entry = entryOf(query);
  useEffect(() => {
    entry.isStale ||= entry.reading.value.error !== undefined;
    void load(entry);
  }, [entry]);
  return useCell(entry.reading) as Reading<T>;
}

interface ListReading<T> extends Reading<T[]> {
  /** Reads another page, if there is one. */
  more?: () => void;
}

export function useList<T>(list: List<T>): ListReading<T> {
  const first = list(1).key;
  const [grown, grow] = useState<{ first: string; pages: number; before: Page<T> }>();
  const own = grown?.first === first ? grown : undefined;
  const pages = own?.pages ?? 1;
  const { data = own?.before, error } = useQuery(list(pages));
  const more = data?.next ? () => grow({ first, pages: pages + 1, before: data }) : undefined;
  return { data: data?.items, error, more };
}
