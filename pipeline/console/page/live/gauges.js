import { $, make, set, write } from "../dom.js";
import { count, distance } from "../words.js";

const NEAR_LIMIT = 0.9;
const LIMIT_AT = 80; // per cent of the bar
const RUNTIMES = { cpu: "CPU", tensorrt: "GPU", "": "Starting" };
const TONES = { idle: "", good: "good", poor: "warn", lost: "bad" };

function gauge(name, figure, detail, tone = "") {
  set($(`#${name}`), { className: `panel gauge ${tone}` });
  write($(`#${name} .figure`), figure);
  write($(`#${name} small`), detail);
}

function showSpeed({ speed_kmh, safe_kmh, limited_by }, live) {
  const share = safe_kmh ? Math.abs(speed_kmh) / safe_kmh : 0;
  const tone = share > 1 ? "bad" : share > NEAR_LIMIT ? "warn" : "good";
  const limit = safe_kmh ? `Safe to ${safe_kmh.toFixed(1)} km/h: ${limited_by}` : "";
  const speed = `${Math.abs(speed_kmh).toFixed(1)} km/h${speed_kmh < -0.05 ? " back" : ""}`;
  gauge("speed", speed, limit, live ? tone : "");
  write($("#speed h2"), live ? "Speed" : "Playing at");
  set($("#speed .bar"), { hidden: !safe_kmh });
  set($("#speed i").style, { width: `${Math.round(Math.min(share * LIMIT_AT, 100))}%` });
}

function showCameras(cameras) {
  const tiles = $("#cameras");
  cameras.forEach((camera, index) => {
    if (!tiles.children[index]) {
      const caption = make("p", {}, make("b", {}, camera.name), make("span"));
      tiles.append(make("li", {}, make("img", { alt: `${camera.name}'s latest frame` }), make("small"), caption));
    }
    const tile = tiles.children[index];
    set(tile, { className: TONES[camera.health] });
    write(tile.querySelector("span"), camera.text);
    const counts = [camera.lost && `${count(camera.lost)} lost`, camera.poor && `${count(camera.poor)} poor`];
    write(tile.querySelector("small"), counts.filter(Boolean).join(", "));
  });
}

export function showGauges({ gauges, cameras, alerts, live }) {
  if (!gauges) {
    return;
  }
  const raised = (kind, device) => alerts.some((each) => each.active && each.kind === kind && each.device === device);
  gauge("place", gauges.chainage, `${distance(gauges.travelled_m)} from the start, ${gauges.direction}`);
  showSpeed(gauges, live);
  if (gauges.backlog_m === null) {
    gauge("backlog", "Off", "Recording only");
    gauge("runtime", "None", "Recording only");
  } else {
    const stopped = raised("failed", "analysis");
    gauge("backlog", distance(gauges.backlog_m), stopped ? "Stopped" : "Catches up by itself", stopped ? "bad" : "");
    const fellBack = raised("no_gpu", "analysis");
    const detail = fellBack ? "No GPU" : `${gauges.runtime === "tensorrt" ? "TensorRT" : "Model"}: ${gauges.model}`;
    gauge("runtime", RUNTIMES[gauges.runtime] ?? gauges.runtime, detail, fellBack ? "warn" : "");
  }
  if (gauges.disk_km === null) {
    gauge("disk", "–", "Not recording");
  } else {
    const km = `${gauges.disk_km.toFixed(gauges.disk_km < 100 ? 1 : 0)} km`;
    gauge("disk", km, "of tunnel", raised("disk_low", "disk") ? "bad" : "");
  }
  const whole = gauges.frames_in_all ? `of ${count(gauges.frames_in_all)}` : "None lost";
  gauge("frames", count(gauges.frames), gauges.lost ? `${count(gauges.lost)} lost` : whole, gauges.lost ? "warn" : "");
  showCameras(cameras);
}
