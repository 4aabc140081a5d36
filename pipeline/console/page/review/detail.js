// The chosen defect: its close-up and its measurements.

import { closeUpUrl, get } from "../api.js";
import { $, fill, make, set, write } from "../dom.js";
import { capital, clock, millimetres } from "../words.js";

const CLOSE_UP_PX = 360;
const SETTLE_MS = 80; // a held key skips rows without fetching each

let current;
let timer;
let spot;

/** Where the close-up is, once that is known. */
export const closeUpMiddle = () => spot && [spot.along_m, spot.round_m];

function facts(row) {
  const interval = row.width_low_mm === null ? "" : ` (${row.width_low_mm.toFixed(2)} to ${row.width_high_mm.toFixed(2)})`;
  const pairs = [
    ["Review", row.gone ? `${row.review ?? "noted"}; the latest analysis has no such row` : row.review],
    ["Note", row.review_note],
    ["Gauged", millimetres(row.gauged_mm)],
    ["Width", row.width_mm !== null && millimetres(row.width_mm) + interval],
    ["Widest", millimetres(row.width_max_mm)],
    ["Remark", row.note],
    ["From", row.chainage_start],
    ["Place", [row.ring !== null && `ring ${row.ring}`, row.clock !== null && clock(row.clock)].filter(Boolean).join(", ")],
    ["Size", [row.length_mm && `${row.length_mm} mm`, row.orientation].filter(Boolean).join(", ")],
    ["Score", row.confidence !== null && `${row.confidence.toFixed(2)}, by the model`],
  ];
  return pairs.filter(([, text]) => text);
}

async function showCloseUp(row) {
  const middle = {
    along_m: (row.chainage_start_m + row.chainage_end_m) / 2,
    round_m: (row.round_start_m + row.round_end_m) / 2,
    span_m: 0.4,
  };
  const find = row.gone ? middle : await get("detail", { id: row.id }).catch(() => middle);
  if (row === current) {
    spot = find;
    $("#close-up").src = closeUpUrl(find, CLOSE_UP_PX, CLOSE_UP_PX);
  }
}

export function showDetail(row) {
  const grade = row?.grade ? `, grade ${row.grade}` : "";
  write($("#detail-title"), row ? `${capital(row.kind)} ${row.id}${grade}` : "No defects");
  fill($("#facts"), row ? facts(row) : [], ([name, text]) => [make("dt", {}, name), make("dd", {}, text)]);
  for (const button of document.querySelectorAll(".decide button:not([data-key=u])")) {
    set(button, { disabled: !row || row.gone });
  }
  if (row !== current) {
    current = row;
    spot = undefined;
    $("#close-up").removeAttribute("src");
    clearTimeout(timer);
    timer = row && setTimeout(() => showCloseUp(row), SETTLE_MS);
  }
}
