// Draws defects and holes. `view` has x(along) and y(round), in pixels, and the canvas's width and height.

import { HOLES, colour } from "./colours.js";

const HATCH_PX = 10;
const SMALLEST_HOLE_PX = 4;
const SMALLEST_LINE_PX = 7;
const CORRIDOR_M_PER_PX = 0.004; // any closer, and a line on the crack would hide it

function hatching(context, ink) {
  const tile = new OffscreenCanvas(HATCH_PX, HATCH_PX);
  const pen = tile.getContext("2d");
  pen.strokeStyle = ink;
  pen.lineWidth = 1.5;
  for (const shift of [-HATCH_PX, 0, HATCH_PX]) {
    pen.moveTo(shift, HATCH_PX);
    pen.lineTo(shift + HATCH_PX, 0);
  }
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

export function drawHoles(context, view, holes) {
  const patterns = {};
  for (const hole of holes) {
    const [left, right] = [Math.max(view.x(hole.start_m), -9), Math.min(view.x(hole.end_m), view.width + 9)];
    const [top, bottom] = [Math.max(view.y(hole.round_start_m), -9), Math.min(view.y(hole.round_end_m), view.height + 9)];
    if (left <= right && top <= bottom) {
      const ink = HOLES[hole.cause === "not analysed" ? "waiting" : hole.state];
      const box = [left, top, Math.max(right - left, SMALLEST_HOLE_PX), Math.max(bottom - top, 1)];
      context.fillStyle = patterns[ink] ??= hatching(context, ink);
      context.strokeStyle = ink;
      context.lineWidth = 1.5;
      context.fillRect(...box);
      context.strokeRect(...box);
    }
  }
}

export function boxOf(row, view) {
  const [left, top] = [view.x(row.chainage_start_m), view.y(row.round_start_m)];
  return [left, top, view.x(row.chainage_end_m) - left, view.y(row.round_end_m) - top];
}

export function drawDot(context, view, row, size) {
  const [left, top, width, height] = boxOf(row, view);
  context.fillStyle = colour(row);
  context.fillRect(left + (width - size) / 2, top + (height - size) / 2, size, size);
}

function pathOf(lines, view) {
  const path = new Path2D();
  for (const line of lines) {
    line.forEach(([along, round], at) => path[at ? "lineTo" : "moveTo"](view.x(along), view.y(round)));
  }
  return path;
}

/** `rows` come with the worst last, so that they lie on top. The canvas must still be empty. */
export function drawDefects(context, view, rows, lines) {
  const corridor = view.mPerPx < CORRIDOR_M_PER_PX;
  const paths = [];
  context.lineJoin = "round";
  context.lineCap = "round";
  for (const row of rows) {
    const [, , width, height] = boxOf(row, view);
    if (!lines[row.id] || Math.max(width, height) < SMALLEST_LINE_PX) {
      drawDot(context, view, row, view.mPerPx > 0.5 ? 3 : 5);
    } else {
      const path = pathOf(lines[row.id], view);
      const [first] = lines[row.id];
      const hollow = corridor && String(first[0]) !== String(first.at(-1));
      context.strokeStyle = colour(row);
      context.lineWidth = hollow ? 24 : 2;
      context.stroke(path);
      paths.push(...(hollow ? [path] : []));
    }
  }
  context.globalCompositeOperation = "destination-out";
  context.lineWidth = 21;
  paths.forEach((path) => context.stroke(path));
  context.globalCompositeOperation = "source-over";
}

/** How far a point on the canvas is from a defect, in pixels. Inside a box counts as near, but not as near as a line. */
export function distancePx(row, lines, view, x, y) {
  const [left, top, width, height] = boxOf(row, view);
  const outside = Math.hypot(Math.max(left - x, x - left - width, 0), Math.max(top - y, y - top - height, 0));
  if (!lines || outside > 40) {
    return outside;
  }
  let least = row.kind === "crack" ? Infinity : outside + 12;
  for (const line of lines.map((each) => each.map(([along, round]) => [view.x(along) - x, view.y(round) - y]))) {
    for (let at = 1; at < line.length; at++) {
      const [[a, b], [c, d]] = [line[at - 1], line[at]];
      const share = Math.min(Math.max((a * (a - c) + b * (b - d)) / ((c - a) ** 2 + (d - b) ** 2 || 1), 0), 1);
      least = Math.min(least, Math.hypot(a + share * (c - a), b + share * (d - b)));
    }
  }
  return least;
}
