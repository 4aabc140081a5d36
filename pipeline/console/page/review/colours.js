const MILD = ["#8be9fd", "#6ee77a", "#ffe14d"];
const SEVERE = ["#ff8a2b", "#ff3b5c"];
const KINDS = { crack: "#ffffff", seepage: "#5b8cff", spalling: "#d98bff" };
const REJECTED = "#74849a";
export const HOLES = { missed: "#ff6166", poor: "#ffc53d", waiting: "#9fb0c3" };

let byGrade = new Map();

/** Spreads any profile's grades over the colours, with the severe ones always orange to red. */
export function useGrades({ names, severe_from }) {
  const spread = (some, ramp) =>
    some.map((name, at) => [name, ramp.at(some.length > 1 ? Math.round((at * (ramp.length - 1)) / (some.length - 1)) : -1)]);
  const first = names.indexOf(severe_from);
  byGrade = new Map([...spread(names.slice(0, first), MILD), ...spread(names.slice(first), SEVERE)]);
}

export function colour({ review, grade, kind }) {
  return review === "rejected" ? REJECTED : (byGrade.get(grade) ?? KINDS[kind]);
}

/** Pairs of words and a CSS background. */
export function legend({ names, breaks_mm }) {
  const range = (at) => (at ? `≥ ${breaks_mm[at - 1]}` : `< ${breaks_mm[0]}`);
  const hatched = (ink) => `repeating-linear-gradient(135deg, ${ink} 0 2px, transparent 2px 4px)`;
  return [
    ...names.map((name, at) => [`${name}: ${range(at)} mm`, byGrade.get(name)]),
    ["Seepage", KINDS.seepage],
    ["Spalling", KINDS.spalling],
    ["Rejected", REJECTED],
    ["Missed", hatched(HOLES.missed)],
    ["Poorly imaged", hatched(HOLES.poor)],
  ];
}
