// The cameras' pictures come with a status now and then, so they cost no request or repaint of their own.

import { $, set } from "../dom.js";

const EVERY_MS = 3000;

let shownAt = -EVERY_MS;

export function wantsTiles() {
  const due = $("#cameras li.good img:not([src])") || performance.now() - shownAt >= EVERY_MS;
  return Boolean(due) && !document.hidden && !$("#live").hidden;
}

export function showTiles(tiles) {
  document.querySelectorAll("#cameras img").forEach((image, index) => {
    if (tiles[index]) {
      shownAt = performance.now();
      set(image, { src: `data:image/jpeg;base64,${tiles[index]}` });
    }
  });
}
