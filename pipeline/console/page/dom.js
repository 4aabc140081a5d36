// Text only ever reaches the page as text nodes, so no name or note can become markup.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Assigns only what differs, so that an unchanged page isn't laid out or painted again. */
export function set(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (element[name] !== value) {
      element[name] = value;
    }
  }
}

export function write(element, text) {
  set(element, { textContent: text });
}

const filledFrom = new WeakMap();

/** Gives the element one child for each item, unless it shows those items already. */
export function fill(element, items, child) {
  const key = JSON.stringify(items);
  if (filledFrom.get(element) !== key) {
    filledFrom.set(element, key);
    element.replaceChildren(...items.flatMap((item) => child(item)));
  }
}

let fading;

/** A failure stays until it is tapped. */
export function toast(text, tone = "bad") {
  const element = $("#toast");
  set(element, { textContent: text, className: tone, hidden: false });
  element.onclick = () => set(element, { hidden: true });
  clearTimeout(fading);
  if (tone !== "bad") {
    fading = setTimeout(element.onclick, 8000);
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Clears a canvas at its displayed size, and returns a context that draws in CSS pixels. */
export function brush(canvas) {
  const scale = devicePixelRatio;
  set(canvas, { width: Math.round(canvas.clientWidth * scale), height: Math.round(canvas.clientHeight * scale) });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(scale, scale);
  context.font = `13px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}
