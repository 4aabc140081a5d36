// A close-up costs the vehicle a frame read from disk, so they are fetched one at a time, with rests between.

import { sleep } from "../dom.js";

const REST_SHARE = 60; // times the processor time that the last picture took
const SHORTEST_REST_MS = 300;
const LONGEST_REST_MS = 4000;

const wishes = new Map();

export function wish(image, address, isUrgent = false) {
  const known = wishes.get(image) ?? { fetched: "" };
  wishes.set(image, Object.assign(known, { address, isUrgent }));
}

export const isSettled = (image) => wishes.get(image).fetched !== "";

export const forget = (image) => wishes.delete(image);

function next() {
  const due = [...wishes].filter(([image, each]) => each.address !== each.fetched && image.offsetParent);
  return due.find(([, each]) => each.isUrgent) ?? due[0];
}

async function load(image, each) {
  const address = each.address;
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(20_000) });
    if (response.ok) {
      const old = image.src;
      image.src = URL.createObjectURL(await response.blob());
      URL.revokeObjectURL(old);
    }
    each.fetched = address;
    return Number(response.headers.get("Server-Timing")?.split("dur=")[1] ?? 0);
  } catch {
    return Infinity; // the status poll reports a lost connection, and this is tried again
  }
}

export async function rationPictures(isBusy) {
  for (;;) {
    const due = document.hidden ? undefined : next();
    const costMs = due ? await load(...due) : 0;
    const free = due && !isBusy() && costMs < Infinity;
    await sleep(free ? 0 : Math.min(Math.max(costMs * REST_SHARE, SHORTEST_REST_MS), LONGEST_REST_MS));
  }
}
