// Asks for the status again and again, for ever. That is all there is to reconnecting.

import { get } from "./api.js";
import { showCoverage } from "./coverage.js";
import { $, set, sleep, toast, write } from "./dom.js";
import { showActions } from "./live/actions.js";
import { showAlerts, showOffline } from "./live/alerts.js";
import { showFinds } from "./live/finds.js";
import { showGauges } from "./live/gauges.js";
import { rationPictures } from "./live/pictures.js";
import { showReadiness } from "./live/readiness.js";
import { showTiles, wantsTiles } from "./live/tiles.js";
import { showReview } from "./review/review.js";

const POLL_MS = 500;
// While a job runs every answer is drawn, and a cab screen takes that time from analysis.
const SLOWER_POLL_MS = { running: 1000, ended: 2000, viewing: 2000 };
const PATIENCE_MS = 4000;
const PHASES = {
  waiting: ["Not recording", "warn"],
  checking: ["Preflight", "warn"],
  starting: ["Starting", "warn"],
  running: ["Recording", "good"],
  finishing: ["Finishing", "warn"],
  ended: ["Finished", ""],
  viewing: ["Review", ""],
};

let status;
let connected = false;
let tab = "";

function available() {
  const readable = Boolean(status.result) && connected;
  return { live: status.phase !== "viewing", map: readable, coverage: readable || Boolean(status.outcome) };
}

async function open(name, stretch) {
  tab = name;
  history.replaceState(null, "", `#${name}`);
  show();
  try {
    if (name === "map") {
      await showReview(stretch);
    } else if (name === "coverage") {
      await showCoverage(status, (rerun) => open("map", rerun));
    }
  } catch (error) {
    toast(error.message);
  }
}

function show() {
  const over = status.phase === "ended" && !connected;
  const [words, tone] = connected || over ? PHASES[status.phase] : ["No connection", "bad"];
  const label = words === "Recording" && !status.live ? "Running" : words;
  set($("#phase"), { textContent: label, className: `pill ${tone}` });
  write($("#title"), status.title);
  set(document, { title: `${status.title} · tunnelrig` });
  for (const button of document.querySelectorAll("[data-tab]")) {
    const name = button.dataset.tab;
    set(button, { hidden: !available()[name] && name !== tab, ariaCurrent: String(name === tab) });
  }
  const section = tab === "live" && status.readiness ? "ready" : tab;
  for (const each of document.querySelectorAll("section")) {
    set(each, { hidden: each.id !== section });
  }
  showOffline(!connected && !over, status);
  showReadiness(status);
  showGauges(status);
  showAlerts(status, over);
  showFinds(status);
  showActions(status, over);
}

function take(latest) {
  const before = status;
  if (before?.job && before.job !== latest.job) {
    location.replace("/");
    return;
  }
  status = latest;
  connected = true;
  if (before && latest.outcome && !before.outcome) {
    open("coverage");
  } else if (before) {
    show();
  } else {
    const usual = { viewing: "map", ended: "coverage" }[latest.phase] ?? "live";
    const wanted = location.hash.slice(1);
    open(available()[wanted] === true ? wanted : usual);
  }
}

async function poll() {
  for (;;) {
    let reply;
    try {
      reply = await get("status", wantsTiles() ? { tiles: "" } : {}, AbortSignal.timeout(status ? PATIENCE_MS : 30_000));
    } catch (error) {
      connected = false;
      if (error.status === 401) {
        toast(error.message);
      }
    }
    try {
      if (reply) {
        take(reply.status);
        showTiles(reply.tiles);
      } else if (status) {
        show();
      }
    } catch (error) {
      // Figures that had silently stopped would pass for live ones.
      toast(`This page failed to update: ${error.message}. Reload it.`);
      reportError(error);
    }
    await sleep(SLOWER_POLL_MS[status?.phase] ?? POLL_MS);
  }
}

for (const button of document.querySelectorAll("[data-tab]")) {
  button.onclick = () => open(button.dataset.tab);
}
addEventListener("status", (event) => take(event.detail));
rationPictures(() => status?.phase !== "ended");
poll();
