// The service worker. It is one file with no imports at run time, as older browsers need.

import { keepFiles } from "./files";
import { showPushes } from "./notifications";

declare const self: ServiceWorkerGlobalScope;

keepFiles(self);
showPushes(self);
