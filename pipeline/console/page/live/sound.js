// A browser makes no sound until the page has been touched, so a button says when it is silent.

import { $, set } from "../dom.js";

const EVERY_MS = 2000;
const PULSE_S = 0.16;
const TUNES_HZ = { fault: [880, 660, 880, 660], crack: [1040, 1320], test: [880] };

let audio;
let soundedAt = -EVERY_MS;

function play(tune) {
  TUNES_HZ[tune].forEach((frequency, index) => {
    const tone = new OscillatorNode(audio, { frequency, type: "square" });
    tone.connect(new GainNode(audio, { gain: 0.25 })).connect(audio.destination);
    tone.start(audio.currentTime + index * PULSE_S);
    tone.stop(audio.currentTime + (index + 0.8) * PULSE_S);
  });
}

async function unlock() {
  audio ??= new AudioContext();
  navigator.wakeLock?.request().catch(() => {}); // offered only on loopback, and refused on a low battery
  await audio.resume();
}

/** `tune` is what should be sounding now, if anything. `needed` is whether alarms can still come. */
export function sound(tune, needed) {
  const able = audio?.state === "running";
  set($("#sound"), { hidden: able || !needed });
  if (tune && able && performance.now() - soundedAt >= EVERY_MS) {
    soundedAt = performance.now();
    play(tune);
  }
}

export function listenForTouch() {
  addEventListener("click", unlock);
  $("#sound").onclick = async () => {
    await unlock();
    play("test");
  };
}
