// The buttons along the bottom.

import { order } from "../api.js";
import { $, set, toast, write } from "../dom.js";
import { ask } from "../question.js";

let status;

/** The position is fixed at the press, so nobody has to type at speed. */
async function mark(action, question) {
  const press = Math.random(); // another page may have a dialog open too
  const { gauges } = await order("fix", { press });
  const value = action === "marker" ? (gauges.chainage.match(/^.*\+/)?.[0] ?? "") : "";
  ask({ ...question, title: `${question.title} at ${gauges.chainage}`, value }, (text) => order(action, { text, press }));
}

function start() {
  if (status.readiness.go) {
    return order("start");
  }
  const text = "Preflight hasn't said GO. Give the reason, which the run will keep.";
  const question = { title: "Start without a GO?", text, value: "", accept: "Start anyway", tone: "danger" };
  return ask(question, (reason) => order("start", { text: reason }));
}

function override() {
  const text = "Preflight runs again, and logs your reason.";
  ask({ title: "Why are poor pictures acceptable?", text, value: "", accept: "Accept" }, (reason) => {
    if (!reason.trim()) {
      throw new Error("Give a reason.");
    }
    return order("preflight", { text: reason });
  });
}

function confirm(action, title, text, accept) {
  ask({ title, text, accept, tone: "danger" }, () => order(action));
}

const ACTIONS = {
  preflight: () => order("preflight"),
  override,
  start,
  marker: () => mark("marker", { title: "Marker", text: "Enter its chainage, or a ring such as R1234.", keypad: true }),
  note: () => mark("note", { title: "Note" }),
  stop: () => confirm("stop", "Stop the run?", "It can't be resumed. Analysis finishes first.", "Stop the run"),
  abandon: () => confirm("abandon", "Leave the analysis?", "Every frame is kept, for a replay.", "Leave it"),
  leave: () => confirm("close", "Close the console?", "This ends the command on the vehicle.", "Close it"),
};

for (const [name, action] of Object.entries(ACTIONS)) {
  $(`#${name}`).onclick = () => Promise.resolve(action()).catch((error) => toast(error.message));
}

export function showActions(latest, over) {
  status = latest;
  const { phase, live, readiness, outcome, gauges, remarks } = latest;
  const failed = readiness?.checks.filter((check) => check.status === "NO-GO") ?? [];
  const recording = Boolean(gauges) && ["starting", "running"].includes(phase);
  const offered = {
    leave: Boolean(readiness) || (Boolean(outcome?.stays) && !over),
    override: failed.length > 0 && failed.every((check) => check.may_override),
    preflight: Boolean(readiness),
    start: Boolean(readiness),
    marker: recording && live,
    note: recording && live,
    stop: recording,
    abandon: phase === "finishing" && gauges.backlog_m > 0,
  };
  for (const [name, shown] of Object.entries(offered)) {
    const idle = readiness ? phase !== "waiting" : phase === "starting" && name !== "stop";
    set($(`#${name}`), { hidden: !shown, disabled: idle });
  }
  set($("#preflight"), { className: readiness?.go ? "" : "primary" });
  set($("#start"), { className: readiness?.go ? "go" : "" });
  const standing = {
    starting: live ? "Stand still: the cameras are being armed." : "Loading the model.",
    finishing: "Finishing the analysis of the frames in hand.",
    ended: over ? "The command has ended. For the map and review, use tunnelrig view." : "",
  };
  write($("#remark"), standing[phase] ?? remarks.at(-1) ?? "");
  set($("footer"), { hidden: phase === "viewing" || (phase === "ended" && !over && !$("#map").hidden) });
}
