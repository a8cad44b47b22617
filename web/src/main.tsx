import "./ui/theme.css";
import "./ui/ui.css";
import { render } from "preact";
import { App } from "./shell/App";
import { go } from "./state/route";

const root = document.getElementById("app");
if (root) render(<App />, root);

// Over plain HTTP, other than on loopback, there is none. The app then needs the daemon to open.
if (import.meta.env.PROD && "serviceWorker" in navigator) {
  void navigator.serviceWorker.register("/sw.js");
  // The address of a notification that was tapped.
  navigator.serviceWorker.onmessage = ({ data }: MessageEvent<string>): void => go(data);
}
