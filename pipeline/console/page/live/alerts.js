// The banner shows the most pressing alarm that nobody has acknowledged, on every tab.

import { closeUpUrl, order } from "../api.js";
import { $, fill, make, set, toast, write } from "../dom.js";
import { capital } from "../words.js";
import { wish } from "./pictures.js";
import { listenForTouch, sound } from "./sound.js";

let offline = false;
let hushed = false;
let pictured = 0;
let listening = false;

function title(alert) {
  const words = capital(alert.kind.replaceAll("_", " ")).replace("gpu", "GPU");
  return alert.find ? words : `${words}: ${alert.device}${alert.active ? "" : " (cleared)"}`;
}

const text = (alert) => (alert.find ? alert.text.replace("Severe crack, g", "G") : alert.text);

function acknowledge(alerts) {
  order("acknowledge", { numbers: alerts.map((alert) => alert.number) }).catch((error) => toast(error.message));
}

/** A fault takes the banner at once. A crack keeps it from later ones, or in a rush none could be read. */
function showBanner(unseen) {
  const first = (unseen[0]?.find && unseen.find((alert) => alert.find && alert.number === pictured)) || unseen[0];
  set($("#alarm"), { hidden: !first, className: first?.find ? "banner crack" : "banner" });
  if (!first) {
    return;
  }
  const same = unseen.filter((alert) => alert.device === first.device);
  const more = unseen.length - same.length;
  write($("#alarm-title"), title(first) + (more ? ` (and ${more} more)` : ""));
  write($("#alarm-text"), text(first));
  $("#acknowledge").onclick = () => acknowledge(same);
  const picture = $("#alarm-picture");
  set(picture, { hidden: !first.find });
  if (first.find && pictured !== first.number) {
    pictured = first.number;
    picture.removeAttribute("src");
    wish(picture, closeUpUrl(first.find, 240, 180), true);
  }
}

/** Once the job has ended, the list of stretches to run again matters more than any alarm. */
export function showAlerts({ alerts, phase, live }, over) {
  const going = !["ended", "viewing"].includes(phase);
  if (going && !listening) {
    listening = true;
    listenForTouch();
  }
  const unseen = over ? [] : alerts.filter((alert) => !alert.acknowledged);
  showBanner(offline || (!going && $("#live").hidden) ? [] : unseen);
  const lines = alerts.map((alert) => {
    const tone = !alert.active ? "" : alert.find ? "warn" : "bad";
    return [title(alert), alert.find ? text(alert) : `At ${alert.chainage}. ${alert.active ? alert.text : ""}`, tone];
  });
  fill($("#alerts"), lines, ([heading, detail, className]) =>
    make("li", { className }, make("strong", {}, heading), make("small", {}, detail)),
  );
  set($("#acknowledge-all"), { hidden: unseen.length < 2, onclick: () => acknowledge(unseen) });
  const loudest = unseen.find((alert) => alert.active);
  const tune = offline ? !hushed && live && "fault" : loudest && (loudest.find ? "crack" : "fault");
  sound(going && tune, going);
}

export function showOffline(isOffline, { phase, live }) {
  offline = isOffline;
  hushed &&= isOffline;
  document.body.classList.toggle("offline", isOffline);
  set($("#offline"), { hidden: !isOffline });
  set($("#hush"), { hidden: hushed || !live });
  const meaning = phase === "viewing" ? "Start tunnelrig view again." : "These figures are old. A run goes on without this page.";
  write($("#offline span"), `${meaning} Reconnecting…`);
}

$("#hush").onclick = () => {
  hushed = true;
};
