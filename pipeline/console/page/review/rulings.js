// Sends decisions in the order in which they were made, however fast the keys come.

import { get, post } from "../api.js";

const undoable = [];
let queue = Promise.resolve();
let unsaved = 0;
let saved = 0;

function inTurn(work) {
  unsaved++;
  const done = queue.then(work).finally(() => unsaved--);
  queue = done.catch(() => {}); // the caller reports it
  return done;
}

async function send(row, ruling) {
  const { id, chainage_start_m, round_start_m } = row;
  const ruled = await post("rule", { id, chainage_start_m, round_start_m, ...ruling });
  saved++;
  Object.assign(row, ruled.row);
  return ruled.before;
}

/** The row changes only once the decision is on disk. `ruling` may be a function, to be asked when its turn comes. */
export function rule(row, ruling) {
  return inTurn(async () => {
    undoable.push([row, await send(row, typeof ruling === "function" ? ruling() : ruling)]);
  });
}

/** Returns the row that was put back, if there was one. */
export function undo() {
  return inTurn(async () => {
    const [row, changes] = undoable.at(-1) ?? [];
    if (row) {
      await send(row, { changes });
      undoable.pop();
    }
    return row;
  });
}

export function forgetHistory() {
  undoable.length = 0;
  saved = 0;
}

/** Whether more has changed since `revision` than this page's own decisions. */
export function othersHaveWritten(revision) {
  const latest = queue.then(async () => (await get("revision")) !== revision + saved).catch(() => false);
  queue = latest;
  return latest;
}

addEventListener("beforeunload", (event) => {
  if (unsaved) {
    event.preventDefault();
  }
});
