// Before a run: where it will start, and the preflight's checks.

import { order } from "../api.js";
import { $, fill, make, set, toast, write } from "../dom.js";
import { ask } from "../question.js";

const TONES = { "NO-GO": "bad", OVERRIDDEN: "warn", NOTE: "warn", OK: "good" };

function verdict({ go, verdict: speed, failure }, phase) {
  if (phase === "checking") {
    return ["Checking…", "The flashes will fire once.", ""];
  }
  if (go === null) {
    return ["Not checked", failure || "Preflight fires the flashes once, so warn anyone near.", failure ? "bad" : ""];
  }
  return [go ? "GO" : "NO-GO", failure || speed, go ? "good" : "bad"];
}

export function showReadiness({ readiness, phase }) {
  if (!readiness) {
    return;
  }
  const { start, direction, checks } = readiness;
  write($("#ready-start"), `${start}, ${direction}`);
  write($("#understood"), readiness.understood);
  const [word, text, tone] = verdict(readiness, phase);
  set($("#verdict"), { textContent: word, className: tone });
  write($("#verdict-text"), text);
  const rank = (check) => Object.keys(TONES).indexOf(check.status);
  fill($("#checks"), [...checks].sort((a, b) => rank(a) - rank(b)), ({ status, device, text: detail }) =>
    make("li", { className: TONES[status] }, make("b", {}, status), make("strong", {}, device), make("span", {}, detail)),
  );
  const disabled = phase !== "waiting";
  const question = { title: "Where are the cameras now?", value: start, keypad: true };
  const move = () => ask(question, (typed) => order("place", { text: typed, direction }));
  set($("#change-start"), { disabled, onclick: move });
  const other = direction === "increasing" ? "decreasing" : "increasing";
  const turn = () => order("place", { text: start, direction: other }).catch((error) => toast(error.message));
  set($("#turn-round"), { disabled, onclick: turn });
}
