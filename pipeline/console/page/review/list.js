// The register. Only the rows in view exist, so its length doesn't matter.

import { $, make, set, write } from "../dom.js";
import { clock, count, millimetres } from "../words.js";
import { colour } from "./colours.js";

const ROW_PX = 40;
const KINDS = { crack: "–", seepage: "Wet", spalling: "Spall" };
const MARKS = { confirmed: "✓", rejected: "✗" };
const FILTERS = {
  all: ["All", () => true],
  open: ["To review", (row) => !row.review],
  severe: ["Severe", (row) => row.severe && row.review !== "rejected"],
  gauge: ["To gauge", (row) => row.note?.includes("gauge on site") && !row.gauged_mm && row.review !== "rejected"],
  confirmed: ["Confirmed", (row) => row.review === "confirmed"],
  rejected: ["Rejected", (row) => row.review === "rejected"],
  crack: ["Cracks", (row) => row.kind === "crack"],
  seepage: ["Seepage", (row) => row.kind === "seepage"],
  spalling: ["Spalling", (row) => row.kind === "spalling"],
  gone: ["Decided, now not found", () => true],
};

export const widthMm = (row) => row.gauged_mm ?? row.width_mm;

const ORDERS = {
  chainage: (a, b) => a.chainage_start_m - b.chainage_start_m,
  worst: (a, b) => (widthMm(b) ?? 0) - (widthMm(a) ?? 0) || b.length_mm - a.length_mm,
  doubtful: (a, b) => a.confidence - b.confidence,
};

function searched(row, words) {
  const ring = row.ring === null ? "" : `ring:${row.ring};`;
  const text = [row.id, row.chainage_start, ring, row.kind, row.note, row.review_note].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

export class List {
  shown = [];
  chosen = null;
  #rows = [];
  #gone = [];
  #onChoose;

  constructor(onChoose) {
    this.#onChoose = onChoose;
    $("#filter").append(...Object.entries(FILTERS).map(([value, [words]]) => make("option", { value }, words)));
    for (const control of [$("#search"), $("#filter"), $("#order")]) {
      control.oninput = () => this.select();
      control.onchange = () => control.blur(); // or it would take the keys of the review
    }
    $("#list").onscroll = () => this.draw();
    $("#rows").onclick = (event) => {
      const line = event.target.closest(".row");
      if (line) {
        this.#onChoose(this.shown[line.ariaPosInSet - 1]);
      }
    };
    new ResizeObserver(() => this.draw()).observe($("#list"));
  }

  load(rows, gone) {
    this.#rows = rows;
    this.#gone = gone;
    set($("#filter option[value=gone]"), { hidden: !gone.length });
    this.select();
  }

  /** A row that has just been decided stays in the list until this is next called, so that one can step back to it. */
  select() {
    const filter = $("#filter").value;
    const typed = $("#search").value.normalize("NFKC").toLowerCase();
    const words = typed.replace(/\bring\s*(\d+)/, "ring:$1;").split(/\s+/).filter(Boolean);
    const wanted = (row) => FILTERS[filter][1](row) && (!words.length || searched(row, words));
    this.shown = (filter === "gone" ? this.#gone : this.#rows).filter(wanted).sort(ORDERS[$("#order").value]);
    $("#rows").style.height = `${this.shown.length * ROW_PX}px`;
    $("#list").scrollTop = Math.max(this.shown.indexOf(this.chosen) - 2, 0) * ROW_PX;
    this.draw();
  }

  choose(row) {
    this.chosen = row;
    if (row && !this.shown.includes(row)) {
      $("#filter").value = row.gone ? "gone" : "all";
      $("#search").value = "";
      this.select();
    }
    const list = $("#list");
    const top = this.shown.indexOf(row) * ROW_PX;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + 2 * ROW_PX - list.clientHeight), top - ROW_PX);
    this.draw();
  }

  neighbour(step) {
    const at = this.shown.indexOf(this.chosen);
    return this.shown[at < 0 ? 0 : Math.min(Math.max(at + step, 0), this.shown.length - 1)];
  }

  draw() {
    const { scrollTop, clientHeight } = $("#list");
    const first = Math.max(Math.floor(scrollTop / ROW_PX) - 4, 0);
    const visible = this.shown.slice(first, first + Math.ceil(clientHeight / ROW_PX) + 9);
    $("#rows").replaceChildren(...visible.map((row, at) => this.#line(row, first + at)));
    const done = this.#rows.filter((row) => row.review).length;
    const parts = [
      `${count(done)} of ${count(this.#rows.length)} reviewed`,
      this.shown.length !== this.#rows.length && `${count(this.shown.length)} shown`,
      this.#gone.length && `${count(this.#gone.length)} now not found`,
    ];
    write($("#progress"), parts.filter(Boolean).join(" · "));
  }

  #line(row, at) {
    const chip = make("b", {}, row.grade ?? KINDS[row.kind]);
    chip.style.background = colour(row);
    const cells = [
      row.chainage_start,
      row.ring ?? "",
      row.clock === null ? "" : clock(row.clock),
      millimetres(widthMm(row)),
      row.length_mm === null ? "" : `${(row.length_mm / 1000).toFixed(2)} m`,
      MARKS[row.review] ?? "",
    ];
    const place = { role: "option", ariaPosInSet: at + 1, ariaSelected: String(row === this.chosen) };
    const line = make("div", { className: `row ${row.review ?? ""}`, title: row.id, ...place }, chip);
    line.append(...cells.map((cell) => make("span", {}, String(cell))));
    line.style.top = `${at * ROW_PX}px`;
    return line;
  }
}
