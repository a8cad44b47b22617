import { createRequire } from "node:module";

/** Loads a package from `target/peers`, where `tests/peers/run` installs them. */
export const requirePeer = createRequire(`${process.env.PEERS}/`);

export const { test, expect } = requirePeer("@playwright/test");
