// The whole run, stretched to fit: at true scale, kilometres of tunnel are a thread.

import { url } from "../api.js";
import { brush, make } from "../dom.js";
import { drawChainage } from "./axes.js";
import { drawDot, drawHoles } from "./marks.js";

const AXIS_PX = 22;

export class Strip {
  holes = [];
  rows = [];
  #canvas = make("canvas");
  #window = make("i", { hidden: true });
  #picture;
  #extent;

  constructor(element, onPress) {
    element.append(this.#canvas, this.#window);
    const press = (event) => {
      if (event.buttons && this.#extent) {
        const { low, high } = this.#extent;
        onPress(low[0] + (event.offsetX / element.clientWidth) * (high[0] - low[0]));
      }
    };
    element.onpointerdown = press;
    element.onpointermove = press;
    new ResizeObserver(() => this.draw()).observe(element);
  }

  /** `extent` may be a promise, so that the picture is fetched meanwhile. */
  async load(extent) {
    const picture = make("img", { src: url("overview", { width: 1600, height: 120 }) });
    [this.#extent] = await Promise.all([extent, picture.decode()]);
    this.#picture = picture;
    this.draw();
    this.#canvas.dataset.drawn = "true";
  }

  frame(startM, endM) {
    if (this.#extent) {
      const { low, high } = this.#extent;
      const [left, right] = [startM, endM].map((at) => Math.min(Math.max((at - low[0]) / (high[0] - low[0]), 0), 1));
      this.#window.hidden = false;
      Object.assign(this.#window.style, { left: `${left * 100}%`, width: `${(right - left) * 100}%` });
    }
  }

  draw() {
    const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight];
    if (!this.#extent || !width) {
      return;
    }
    const { low, high, ticks } = this.#extent;
    const x = (along) => ((along - low[0]) / (high[0] - low[0])) * width;
    const y = (round) => AXIS_PX + ((round - low[1]) / (high[1] - low[1])) * (height - AXIS_PX);
    const view = { x, y, width, height };
    const context = brush(this.#canvas);
    context.globalAlpha = 0.6;
    context.drawImage(this.#picture, 0, AXIS_PX, width, height - AXIS_PX);
    context.globalAlpha = 1;
    for (const row of this.rows) {
      const crowded = this.rows.length > 1500;
      context.globalAlpha = crowded && !row.severe ? 0.35 : 1;
      drawDot(context, view, row, (crowded ? 1.5 : 4) + (row.severe ? 1.5 : 0));
    }
    context.globalAlpha = 1;
    drawHoles(context, view, this.holes);
    drawChainage(context, view, ticks, AXIS_PX / 2);
  }
}
