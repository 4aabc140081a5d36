// The newest defects. One comes in only when the others have their pictures, so in a rush the worst are shown.

import { closeUpUrl } from "../api.js";
import { $, make, write } from "../dom.js";
import { capital, clock, count, millimetres } from "../words.js";
import { forget, isSettled, wish } from "./pictures.js";

const CARDS = 6;
const cards = new Map();
let shown = new Set();

function admit(find) {
  const caption = make("p", {}, make("strong"), make("span"));
  const card = make("li", { className: "pending" }, make("img", { alt: "Close-up" }), caption);
  wish(card.firstChild, closeUpUrl(find, 256, 192));
  $("#finds").prepend(card);
  cards.set(find.row.id, card);
  shown.add(find.row.id);
}

function remove(name) {
  const card = cards.get(name);
  forget(card.firstChild);
  URL.revokeObjectURL(card.firstChild.src);
  card.remove();
  cards.delete(name);
}

/** A card takes its place when its picture has come, and only then does the oldest go. */
function settle() {
  const ready = [...cards].filter(([, card]) => isSettled(card.firstChild));
  ready.forEach(([, card]) => card.classList.toggle("pending", false));
  ready.slice(0, -CARDS).forEach(([name]) => remove(name));
  return [...cards.values()].every((card) => isSettled(card.firstChild));
}

export function showFinds({ finds, standing, gauges, alerts }) {
  write($("#finds-title"), gauges?.rows ? `New defects · ${count(gauges.rows)} in all` : "New defects");
  [...cards.keys()].filter((name) => !standing.includes(name)).forEach(remove);
  shown = new Set(finds.map((find) => find.row.id).filter((name) => shown.has(name)));
  const waiting = finds.filter(({ row }) => standing.includes(row.id) && !shown.has(row.id) && !cards.has(row.id));
  waiting.sort((a, b) => (b.row.width_mm ?? 0.5) - (a.row.width_mm ?? 0.5));
  const settled = settle();
  waiting.slice(0, Math.max(CARDS - cards.size, Number(settled))).forEach(admit);
  for (const { row } of finds.filter((find) => cards.has(find.row.id))) {
    const card = cards.get(row.id);
    card.classList.toggle("severe", alerts.some((alert) => alert.find?.row.id === row.id));
    write(card.querySelector("strong"), `${capital(row.kind)} ${millimetres(row.width_mm)}`);
    write(card.querySelector("span"), `${row.chainage_start}${row.clock === null ? "" : ` · ${clock(row.clock)}`}`);
  }
}
