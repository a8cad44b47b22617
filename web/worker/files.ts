// Keeps the client's own files, so that it opens without the daemon. The API is never cached here.

/** Put in by `vite.config.ts`. */
declare const ASSETS: string[];

const CACHE = `client ${ASSETS.join(" ")}`;
const FILES = ["/", "/icon.svg", ...ASSETS];

/** How long the daemon may take over the page before the kept one is shown. */
const PATIENCE = 3000;

export function keepFiles(worker: ServiceWorkerGlobalScope): void {
  worker.addEventListener("install", (event) => {
    event.waitUntil(store().then(() => worker.skipWaiting()));
  });
  worker.addEventListener("activate", (event) => {
    event.waitUntil(dropOlder().then(() => worker.clients.claim()));
  });
  worker.addEventListener("fetch", (event) => {
    const { origin, pathname } = new URL(event.request.url);
    if (origin !== location.origin || !FILES.includes(pathname)) return;
    event.respondWith(pathname === "/" ? newestPage() : keptFile(pathname));
  });
}

async function store(): Promise<void> {
  await (await caches.open(CACHE)).addAll(FILES);
}

async function dropOlder(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name !== CACHE);
  await Promise.all(older.map((name) => caches.delete(name)));
}

function kept(path: string): Promise<Response | undefined> {
  return caches.match(path, { cacheName: CACHE, ignoreVary: true });
}

async function keptFile(path: string): Promise<Response> {
  return (await kept(path)) ?? fetch(path);
}

/** The daemon's comes first, so that an upgrade shows at the next load. */
async function newestPage(): Promise<Response> {
  const asked = fetch("/", { redirect: "manual" });
  const tooLate = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE));
  const answer = await Promise.race([asked.catch(() => undefined), tooLate]);
  // A proxy answers 502 for a daemon that is away.
  return answer && answer.status < 500 ? answer : ((await kept("/")) ?? asked);
}
