export class Refusal extends Error {
  constructor(text, status) {
    super(text);
    this.status = status;
  }
}

export function url(name, query = {}) {
  return `api/${name}?${new URLSearchParams(query)}`;
}

async function answer(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    throw new Error("There is no connection to tunnelrig, so that may not have been done.");
  }
  if (!response.ok) {
    throw new Refusal(await response.text(), response.status);
  }
  return response.json();
}

export function get(name, query, signal) {
  return answer(url(name, query), { signal });
}

export function post(name, body = {}, signal = undefined) {
  const headers = { "Content-Type": "application/json" };
  return answer(url(name), { method: "POST", headers, body: JSON.stringify(body), signal });
}

/** Asks the job to do something, and returns its status. It gives up, so that no Stop arrives minutes late. */
export async function order(action, more = {}) {
  const { status, refusal } = await post("order", { action, ...more }, AbortSignal.timeout(8000));
  dispatchEvent(new CustomEvent("status", { detail: status }));
  if (refusal) {
    throw new Refusal(refusal, 400);
  }
  return status;
}

export function closeUpUrl(find, width, height) {
  const scale = find.span_m / Math.max(width, height);
  const along = find.along_m - (scale * width) / 2;
  const round = find.round_m - (scale * height) / 2;
  return url("picture", { along, round, m_per_px: scale, width, height });
}
