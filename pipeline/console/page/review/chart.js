// The unrolled lining at true scale. OpenSeadragon's coordinates are metres from the map's top left corner.

import { get, url } from "../api.js";
import { $, brush, make } from "../dom.js";
import { LEFT_PX, TOP_PX, drawAxes } from "./axes.js";
import { boxOf, distancePx, drawDefects, drawHoles } from "./marks.js";

const TILE_PX = 256;
const FINGER_PX = 24;
const SETTLE_MS = 60;

/** It is large, so it comes after the list and the overview. */
export async function loadViewer() {
  if (!globalThis.OpenSeadragon) {
    await new Promise((onload, fail) => {
      const onerror = () => fail(new Error("The map didn't load. Press Map to try again."));
      document.head.append(make("script", { src: "openseadragon/openseadragon.min.js", onload, onerror }));
    });
  }
}

function tileSource({ low, high }, m_per_px) {
  const [width, height] = [0, 1].map((axis) => Math.ceil((high[axis] - low[axis]) / m_per_px));
  const maxLevel = Math.max(Math.ceil(Math.log2(Math.max(width, height) / TILE_PX)), 0);
  const getTileUrl = (level, column, row) => {
    const shrink = 2 ** (maxLevel - level);
    const side = (whole, index) => Math.max(Math.min(Math.ceil(whole / shrink - index * TILE_PX), TILE_PX), 1);
    const scale = m_per_px * shrink;
    const corner = { along: low[0] + column * TILE_PX * scale, round: low[1] + row * TILE_PX * scale };
    return url("picture", { ...corner, m_per_px: scale, width: side(width, column), height: side(height, row), tile: true });
  };
  return { width, height, tileSize: TILE_PX, minLevel: 0, maxLevel, getTileUrl };
}

export class Chart {
  rows = [];
  holes = [];
  chosen = null;
  marked = true;
  #window = { ticks: [], rings: [], lines: {} };
  #viewer;
  #extent;
  #asked = "";
  #timer;
  #painting = false;
  #onMove;

  constructor(onChoose, onMove) {
    this.#onMove = onMove;
    this.#viewer = OpenSeadragon({
      element: $("#lining"),
      drawer: "canvas",
      showNavigationControl: false,
      keyboardNavEnabled: false,
      immediateRender: true,
      imageLoaderLimit: 3,
      maxImageCacheCount: 600,
      timeout: 120_000,
      maxZoomPixelRatio: 8,
      minZoomImageRatio: 0.5,
      visibilityRatio: 0.3,
      animationTime: 0.3,
      zoomPerScroll: 1.5,
      preserveImageSizeOnResize: true,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
    });
    this.#viewer.addHandler("viewport-change", () => this.#moved());
    this.#viewer.addHandler("after-resize", () => this.#moved());
    this.#viewer.addHandler("canvas-click", ({ quick, position }) => {
      const row = quick && this.#nearest(position.x + LEFT_PX, position.y + TOP_PX);
      if (row) {
        onChoose(row);
      }
    });
  }

  async load(extent) {
    const before = this.#extent && this.#view();
    this.#viewer.world.removeAll();
    // The rough picture lies underneath, and shows while the frames are being read.
    await Promise.all([extent.rough_m_per_px, extent.m_per_px].map((scale) => this.#add(extent, scale)));
    this.#extent = extent;
    this.#asked = "";
    if (before) {
      this.#fit(before.middle, before.mPerPx);
    } else {
      this.allRound(extent.low[0]);
    }
  }

  #add(extent, mPerPx) {
    const source = tileSource(extent, mPerPx);
    return new Promise((success, error) => {
      this.#viewer.addTiledImage({ tileSource: source, width: source.width * mPerPx, success, error });
    });
  }

  /** The whole height of the map, as near that place along it as leaves no empty end in view. */
  allRound(alongM = this.#view().middle[0], lengthM = 0) {
    const { low, high } = this.#extent;
    const { clientWidth, clientHeight } = $("#lining");
    const mPerPx = Math.max((high[1] - low[1]) / clientHeight, (1.3 * lengthM) / clientWidth);
    const halfM = Math.min(mPerPx * clientWidth, high[0] - low[0]) / 2;
    this.#fit([Math.min(Math.max(alongM, low[0] + halfM), high[0] - halfM), (low[1] + high[1]) / 2], mPerPx);
  }

  goTo(row) {
    const { clientWidth, clientHeight } = $("#lining");
    const [along, round] = [row.chainage_end_m - row.chainage_start_m, row.round_end_m - row.round_start_m];
    const mPerPx = Math.max((1.4 * along) / clientWidth, (1.4 * round) / clientHeight, this.#extent.m_per_px);
    this.#fit([row.chainage_start_m + along / 2, row.round_start_m + round / 2], mPerPx);
  }

  slideTo(alongM) {
    const { middle, mPerPx } = this.#view();
    this.#fit([alongM, middle[1]], mPerPx);
  }

  fullSize(middle = this.#view().middle) {
    this.#fit(middle, this.#extent.m_per_px);
  }

  zoom(factor) {
    this.#viewer.viewport.zoomBy(factor).applyConstraints();
  }

  pan(share) {
    const { viewport } = this.#viewer;
    viewport.panBy(new OpenSeadragon.Point(share * viewport.getBounds().width, 0)).applyConstraints();
  }

  draw() {
    if (this.#extent && !this.#painting) {
      this.#painting = true;
      requestAnimationFrame(() => this.#paint());
    }
  }

  /** At once: flying there would have the server make tiles of everything on the way. */
  #fit([along, round], mPerPx) {
    const { viewport } = this.#viewer;
    viewport.zoomTo(1 / (mPerPx * $("#lining").clientWidth), null, true);
    viewport.panTo(new OpenSeadragon.Point(along - this.#extent.low[0], round - this.#extent.low[1]), true);
    this.#moved();
  }

  #view() {
    const bounds = this.#viewer.viewport.getBounds(true);
    const mPerPx = bounds.width / this.#viewer.viewport.getContainerSize().x;
    const [start, top] = [bounds.x + this.#extent.low[0], bounds.y + this.#extent.low[1]];
    const x = (along) => LEFT_PX + (along - start) / mPerPx;
    const y = (round) => TOP_PX + (round - top) / mPerPx;
    const middle = [start + bounds.width / 2, top + bounds.height / 2];
    const { clientWidth: width, clientHeight: height } = $("#overlay");
    return { x, y, mPerPx, start, end: start + bounds.width, top, middle, width, height };
  }

  #inView({ start, end }) {
    return this.rows.filter((row) => row.chainage_end_m >= start && row.chainage_start_m <= end);
  }

  #nearest(x, y) {
    const view = this.#view();
    const near = this.#inView(view).map((row) => [distancePx(row, this.#window.lines[row.id], view, x, y), row]);
    return near.filter(([px]) => px < FINGER_PX).sort(([a], [b]) => a - b)[0]?.[1];
  }

  #moved() {
    this.draw();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#fetchWindow(), SETTLE_MS);
  }

  /** Three screens' worth, so that a pan doesn't run out of axis. */
  async #fetchWindow() {
    if (!this.#extent || !$("#lining").clientWidth) {
      return;
    }
    const { start, end, width } = this.#view();
    const asked = { start: 2 * start - end, end: 2 * end - start, ticks: Math.ceil((3 * width) / 110) };
    const key = JSON.stringify(asked);
    if (key !== this.#asked) {
      this.#asked = key;
      const answer = await get("window", asked).catch(() => null); // the banner reports a lost connection
      if (answer && key === this.#asked) {
        this.#window = answer;
        this.draw();
      }
    }
  }

  #paint() {
    this.#painting = false;
    if (!$("#lining").clientWidth) {
      return;
    }
    const view = this.#view();
    const context = brush($("#overlay"));
    if (this.marked) {
      drawDefects(context, view, this.#inView(view), this.#window.lines);
      drawHoles(context, view, this.holes);
    }
    if (this.marked && this.chosen) {
      const [left, top, width, height] = boxOf(this.chosen, view);
      const margin = view.mPerPx < 0.004 ? 24 : 8;
      context.strokeStyle = "#fff";
      context.lineWidth = 1.5;
      context.setLineDash([6, 6]);
      context.strokeRect(left - margin, top - margin, width + 2 * margin, height + 2 * margin);
    }
    drawAxes(context, view, this.#window, this.#extent.clock);
    const size = `${(view.end - view.start).toFixed(3)} m long`;
    $("#lining").ariaLabel = `The lining at ${view.middle[0].toFixed(3)} m, ${view.middle[1].toFixed(3)} m round, ${size}`;
    this.#onMove(view.start, view.end);
  }
}
