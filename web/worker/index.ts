// The service worker. It is bundled into one file, because older browsers do not allow imports.

import { cacheAppFiles } from "./cache";
import { handlePushes } from "./notifications";

declare const self: ServiceWorkerGlobalScope;

cacheAppFiles(self);
handlePushes(self);
