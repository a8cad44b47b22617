// The service worker. It is one file with no imports at run time, as older browsers need.

import { keepFiles } from "./files";

declare const self: ServiceWorkerGlobalScope;

keepFiles(self);
