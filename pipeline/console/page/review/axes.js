// Chainage and rings along the top, the clock down the side, and a scale bar.

export const LEFT_PX = 56;
export const TOP_PX = 48;

const [PANEL, RAISED, QUIET, TEXT] = ["#151c25", "#243040", "#9fb0c3", "#eef3f8"];
const CLOCK_STEPS = [5, 15, 30, 60, 180, 360];

function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((each) => decade * each >= least);
}

export function drawChainage(context, view, ticks, y, free = -1) {
  context.textAlign = "left";
  for (const { at_m, label } of ticks) {
    const x = Math.round(view.x(at_m));
    context.fillStyle = QUIET;
    context.fillRect(x, y - 9, 1, 20);
    const right = x + 5 + context.measureText(label).width;
    // Cut short at the edge, a chainage would read as another.
    if (x > free && right <= view.width) {
      context.fillStyle = TEXT;
      context.fillText(label, x + 5, y);
      free = right + 5;
    }
  }
}

function drawRings(context, view, rings) {
  let free = -Infinity;
  context.textAlign = "center";
  for (const [at, { start_m, end_m, number }] of rings.entries()) {
    const [left, right] = [Math.max(view.x(start_m), LEFT_PX), Math.min(view.x(end_m), view.width)];
    if (right - left > 4 && (number ?? at) % 2) {
      context.fillStyle = RAISED;
      context.fillRect(left, 25, right - left, TOP_PX - 26);
    }
  }
  const widthM = rings.length ? rings[0].end_m - rings[0].start_m : 1;
  const every = Math.max(roundStep((46 * view.mPerPx) / widthM), 1);
  const sparse = rings.length > 1 && rings[1].start_m > rings[0].end_m;
  for (const { start_m, end_m, number } of rings) {
    const [left, right] = [Math.max(view.x(start_m), LEFT_PX), Math.min(view.x(end_m), view.width)];
    const cut = left === LEFT_PX || right === view.width;
    const fits = !cut || right - left >= context.measureText(number).width + 4;
    if (number !== null && fits && left > free && (sparse || number % every === 0)) {
      context.fillStyle = TEXT;
      context.fillText(number, (left + right) / 2, 37);
      free = left + (sparse ? 70 : 0);
    }
  }
}

function roundMarks(view, clock) {
  if (!clock.length) {
    const step = roundStep(36 * view.mPerPx);
    const first = Math.floor(view.top / step);
    const places = Array.from({ length: Math.ceil((view.height * view.mPerPx) / step) + 1 }, (_, at) => (first + at) * step);
    return places.map((at_m) => ({ at_m, label: `${Number(at_m.toFixed(4))} m` }));
  }
  const pxPerMinute = clock.length > 1 ? (clock.at(-1).at_m - clock[0].at_m) / (clock.length - 1) / 5 / view.mPerPx : 9;
  const step = CLOCK_STEPS.find((minutes) => minutes * pxPerMinute >= 30) ?? 720;
  return clock.filter(({ label }) => label.split(":").reduce((hours, minutes) => hours * 60 + Number(minutes)) % step === 0);
}

function drawScale(context, view) {
  const metres = roundStep(50 * view.mPerPx);
  const length = metres / view.mPerPx;
  const words = metres < 1 ? `${Math.round(metres * 1000)} mm` : `${metres} m`;
  context.fillStyle = "#0b0f14cc";
  context.fillRect(LEFT_PX + 8, view.height - 42, length + 16, 34);
  context.fillStyle = TEXT;
  context.fillRect(LEFT_PX + 16, view.height - 18, length, 3);
  context.textAlign = "center";
  context.fillText(words, LEFT_PX + 16 + length / 2, view.height - 29);
}

export function drawAxes(context, view, { ticks, rings }, clock) {
  context.fillStyle = PANEL;
  context.fillRect(0, 0, view.width, TOP_PX);
  context.fillRect(0, 0, LEFT_PX, view.height);
  drawChainage(context, view, ticks, 13, LEFT_PX - 1);
  drawRings(context, view, rings);
  context.textAlign = "right";
  const inView = ({ at_m }) => view.y(at_m) > TOP_PX + 6 && view.y(at_m) < view.height - 6;
  for (const { at_m, label } of roundMarks(view, clock).filter(inView)) {
    context.fillStyle = QUIET;
    context.fillRect(LEFT_PX - 6, Math.round(view.y(at_m)), 6, 1);
    context.fillStyle = TEXT;
    context.fillText(label, LEFT_PX - 9, view.y(at_m));
  }
  context.fillStyle = PANEL;
  context.fillRect(0, 0, LEFT_PX, TOP_PX);
  context.fillStyle = QUIET;
  context.fillText(rings.length ? "Ring" : "", LEFT_PX - 9, 37);
  drawScale(context, view);
}
