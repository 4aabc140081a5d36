// Joins the map, the list and the keys.

import { get, post } from "../api.js";
import { $, fill, make, set, toast } from "../dom.js";
import { ask } from "../question.js";
import { Chart, loadViewer } from "./chart.js";
import { legend, useGrades } from "./colours.js";
import { closeUpMiddle, showDetail } from "./detail.js";
import { List, widthMm } from "./list.js";
import { rowsOf } from "./rows.js";
import { forgetHistory, othersHaveWritten, rule, undo } from "./rulings.js";
import { Strip } from "./strip.js";

const KINDS = ["crack", "seepage", "spalling"];
const REVISION_MS = 3000;

const list = new List((row) => choose(row, true));
const strip = new Strip($("#map-strip"), (along) => chart?.slideTo(along));
let chart;
let revision;
let loading;

function choose(row, go) {
  list.choose(row);
  showDetail(row);
  if (chart) {
    chart.chosen = row;
    chart.draw();
    if (row && go) {
      chart.goTo(row);
    }
  }
}

function redraw() {
  list.draw();
  showDetail(list.chosen);
  strip.draw();
  chart?.draw();
}

const report = (error) => toast(error.message);

function judge(ruling) {
  const row = list.chosen;
  if (row && !row.gone) {
    rule(row, ruling).then(redraw, (error) => toast(`${row.id} is not saved. ${error.message}`));
  }
}

function judgeAndGoOn(review) {
  judge({ changes: { review } });
  step(1);
}

function step(rows) {
  const row = list.neighbour(rows);
  if (row && row !== list.chosen) {
    choose(row, true);
  }
}

function nextKind() {
  const row = list.chosen;
  judge(() => ({ changes: { kind: KINDS[(KINDS.indexOf(row.kind) + 1) % KINDS.length], review: "confirmed" } }));
}

function askFor(title, value, ruling, keypad) {
  const row = list.chosen;
  if (row && !row.gone) {
    ask({ title: `${title} ${row.id}`, value: String(row[value] ?? ""), keypad }, (text) => rule(row, ruling(text)).then(redraw));
    $("#answer").select();
  }
}

function gauge() {
  const ruling = (gauged) => ({ gauged, changes: gauged.trim() ? { review: "confirmed" } : {} });
  askFor("Gauged width in mm of", "gauged_mm", ruling, matchMedia("(pointer: coarse)").matches);
}

function toggleMarks() {
  chart.marked = !chart.marked;
  $("#marks").ariaPressed = String(chart.marked);
  chart.draw();
}

async function stepBack() {
  const row = await undo().catch(report);
  if (row) {
    choose(row, true);
    redraw();
  }
}

const reclassify = (kind) => () => judge({ changes: { kind, review: "confirmed" } });

const KEYS = [
  [["j", "↓"], "Next row", () => step(1)],
  [["k", "↑"], "Previous row", () => step(-1)],
  [["c"], "Confirm, and go on", () => judgeAndGoOn("confirmed")],
  [["x"], "Reject, and go on", () => judgeAndGoOn("rejected")],
  ...KINDS.map((kind, at) => [[String(at + 1)], `Confirm as ${kind}`, reclassify(kind)]),
  [["t"], "Confirm as the next kind", nextKind],
  [["w"], "Enter a gauged width", gauge],
  [["n"], "Note", () => askFor("Note on", "review_note", (text) => ({ changes: { note: text.trim() || null } }))],
  [["0"], "Leave it unreviewed", () => judge({ changes: { review: null, kind: null } })],
  [["u"], "Undo", stepBack],
  [["h"], "Hide or show the marks", toggleMarks],
  [["f"], "Fit the defect", () => list.chosen && chart.goTo(list.chosen)],
  [["p"], "Full size", () => chart.fullSize(closeUpMiddle())],
  [["o"], "All round the lining", () => chart.allRound()],
  [["+", "="], "Zoom in", () => chart.zoom(2)],
  [["-"], "Zoom out", () => chart.zoom(0.5)],
  [["←"], "Back along the tunnel", () => chart.pan(-0.4)],
  [["→"], "On along the tunnel", () => chart.pan(0.4)],
  [["/"], "Search", () => $("#search").focus()],
  [["?"], "These keys", () => $("#keys").showModal()],
];
const ARROWS = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→" };
const action = (key) => chart && KEYS.find(([keys]) => keys.includes(key))?.[2];

addEventListener("keydown", (event) => {
  const busy = $("#map").hidden || $("dialog[open]") || event.target.matches("input, select");
  const key = ARROWS[event.key] ?? event.key.toLowerCase();
  if (!busy && !event.ctrlKey && !event.metaKey && !event.altKey && action(key)) {
    event.preventDefault();
    // A key that is leant on must not decide rows that nobody has seen.
    if (!(event.repeat && "cxtu".includes(key))) {
      action(key)();
    }
  }
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => action(button.dataset.key)?.();
}
fill($("#keys dl"), KEYS, ([keys, words]) => [make("dt", {}, keys.join(" ").toUpperCase()), make("dd", {}, words)]);
$("#close-keys").onclick = () => $("#keys").close();
$("#search").onkeydown = (event) => event.key === "Enter" && event.target.blur();
$("#reload").onclick = () => load().catch(report);
$("#export").onclick = async ({ target }) => {
  target.disabled = true;
  await post("export").then((words) => toast(words, "good"), report);
  target.disabled = false;
};

async function load() {
  const asked = [get("register"), get("extent")];
  const overview = strip.load(asked[1]);
  const register = await asked[0];
  revision = register.revision;
  set($("#reload"), { hidden: true });
  useGrades(register.grades);
  fill($("#legend"), legend(register.grades), ([words, background]) => {
    const swatch = make("i");
    swatch.style.background = background;
    return make("li", {}, swatch, words);
  });
  const rows = rowsOf(register, register.rows, false);
  forgetHistory();
  list.load(rows, rowsOf(register, register.gone, true));
  strip.rows = [...rows].sort((a, b) => (widthMm(a) ?? 0) - (widthMm(b) ?? 0));
  strip.draw();
  await overview;
  await loadViewer();
  const made = chart ?? new Chart((row) => choose(row, false), (start, end) => strip.frame(start, end));
  made.rows = strip.rows;
  await made.load(await asked[1]);
  chart = made;
  choose(rows.find((row) => row.id === list.chosen?.id) ?? list.shown[0] ?? null, false);
  get("coverage").then(({ holes }) => {
    chart.holes = holes;
    strip.holes = holes;
    redraw();
  }, report);
}

setInterval(async () => {
  if (chart && !$("#map").hidden) {
    set($("#reload"), { hidden: !(await othersHaveWritten(revision)) });
  }
}, REVISION_MS);

/** `stretch` is one to show, with start_m and end_m. */
export async function showReview(stretch) {
  if (!loading && (!chart || (await othersHaveWritten(revision)))) {
    loading = load().finally(() => {
      loading = undefined;
    });
  }
  await loading;
  if (stretch) {
    chart.allRound((stretch.start_m + stretch.end_m) / 2, stretch.end_m - stretch.start_m);
  }
}
