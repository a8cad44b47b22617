import createClient from "openapi-fetch";
import type { paths, Refusal, Topic } from "../../generated/schema";
import { session, wasRevoked } from "../state/session";
import { Refused, Unreachable } from "./errors";

/** Long enough for the daemon to try a slow tracker. */
const PATIENCE = 60_000;

export const http = createClient<paths>({
  async fetch(request: Request): Promise<Response> {
    const token = session.value?.token;
    if (token) request.headers.set("authorization", `Bearer ${token}`);
    const isStream = request.url.endsWith("/v1/stream");
    const signal = isStream ? request.signal : AbortSignal.timeout(PATIENCE);
    const response = await fetch(request, { signal });
    const isRevoked = response.status === 401 && !request.url.endsWith("/redeem");
    if (isRevoked && token && token === session.value?.token) {
      wasRevoked.set(true);
      session.set(null);
    }
    return response;
  },
});

type Call<T> = Promise<{ data?: T; error?: unknown; response: Response }>;

/** Gives the body of a good answer. Throws `Refused` or `Unreachable`. */
export async function send<T>(call: Call<T>): Promise<T> {
  const answer = await call.catch(() => undefined);
  if (answer?.response.ok) return answer.data as T;
  throw isRefusal(answer?.error) ? new Refused(answer.error) : new Unreachable();
}

function isRefusal(body: unknown): body is Refusal {
  return typeof body === "object" && body !== null && "code" in body && "detail" in body;
}

export interface Query<T> {
  key: string;
  /** A change to any of these outdates the answer. */
  topics: Topic[];
  read: () => Promise<T>;
}

export function query<T>(key: string, topics: Topic[], call: () => Call<T>): Query<T> {
  return { key, topics, read: () => send(call()) };
}

export interface Page<T> {
  items: T[];
  next?: string | null;
}

/** Gives the query for that many pages, as one. */
export type List<T> = (pages: number) => Query<Page<T>>;

type PageCall<T> = (cursor: string | undefined) => Call<Page<T>>;

export function list<T>(key: string, topics: Topic[], call: PageCall<T>): List<T> {
  return (pages) => ({ key: `${key} ${pages}`, topics, read: () => readPages(call, pages) });
}

/** A list to its end. */
export function whole<T>(key: string, topics: Topic[], call: PageCall<T>): Query<T[]> {
  return { key, topics, read: async () => (await readPages(call, Infinity)).items };
}

async function readPages<T>(call: PageCall<T>, pages: number): Promise<Page<T>> {
  let page = await send(call(undefined));
  const items = page.items;
  for (let read = 1; read < pages && page.next; read++) {
    page = await send(call(page.next));
    items.push(...page.items);
  }
  return { items, next: page.next };
}
