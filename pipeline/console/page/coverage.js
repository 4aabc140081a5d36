// The proof of coverage, and the stretches to run again.

import { get } from "./api.js";
import { $, fill, make, set, write } from "./dom.js";
import { Strip } from "./review/strip.js";
import { distance, percent } from "./words.js";

let strip;

function headline(proof, problems, going) {
  const stretches = proof.reruns.length;
  if (stretches) {
    return [`Run ${stretches} ${stretches > 1 ? "stretches" : "stretch"} again`, "bad"];
  }
  if (problems.length) {
    return ["The job wasn't completed", "bad"];
  }
  return [going ? "Nothing to run again so far" : "Nothing to run again", proof.remarks.length ? "warn" : "good"];
}

function list(proof, status, toMap) {
  const problems = status.outcome?.problems ?? [];
  const going = !status.outcome && status.phase !== "viewing";
  const [title, tone] = headline(proof, problems, going);
  set($("#coverage-title"), { textContent: title, className: `figure ${tone}` });
  const length = proof.end_m - proof.start_m;
  const soFar = `At ${status.gauges?.chainage}. Press Coverage to check again. To mend a stretch, back up and go over it.`;
  write($("#account"), status.outcome?.account ?? (going ? soFar : `${distance(length)} of tunnel.`));
  const shares = [
    [proof.good_share, "imaged well", "good"],
    [proof.poor_share, "poorly", "warn"],
    [proof.missed_share, going ? "missed or waiting" : "missed", "bad"],
  ];
  fill($("#shares"), length ? shares : [], ([share, words, className]) =>
    make("li", { className: share ? className : "" }, make("strong", {}, percent(share)), words),
  );
  const remarks = [...problems.map((text) => [text, "bad"]), ...proof.remarks.map((text) => [text, "warn"])];
  fill($("#remarks"), remarks, ([text, className]) => make("li", { className: `panel ${className}` }, text));
  const items = proof.reruns.map((rerun) => {
    const place = make("strong", {}, `${rerun.chainage_start} to ${rerun.chainage_end}`);
    const size = make("small", {}, distance(rerun.end_m - rerun.start_m));
    const words = make("div", {}, place, size, ...rerun.reasons.map((reason) => make("p", {}, reason)));
    const button = make("button", { hidden: !toMap, onclick: () => toMap(rerun) }, "Show on map");
    return make("li", { className: "panel bad" }, words, button);
  });
  $("#reruns").replaceChildren(...items);
}

/** A job's last status holds its list, so that shows even after the command has ended. */
export async function showCoverage(status, toMap) {
  const readable = status.result && status.outcome?.stays !== false;
  set($("#coverage-strip"), { hidden: true });
  if (status.outcome) {
    list(status.outcome.coverage, status, readable && toMap);
  } else {
    set($("#coverage-title"), { textContent: "Checking…", className: "figure" });
  }
  if (readable) {
    const [proof, extent] = await Promise.all([get("coverage"), get("extent")]);
    list(status.outcome?.coverage ?? proof, status, toMap);
    set($("#coverage-strip"), { hidden: false });
    strip ??= new Strip($("#coverage-strip"), (along) => toMap({ start_m: along, end_m: along }));
    strip.holes = proof.holes;
    await strip.load(extent);
  }
}
