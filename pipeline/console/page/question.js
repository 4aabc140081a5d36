// The one dialog: a question, perhaps a line to type, and a keypad for gloves.

import { $, make, set, write } from "./dom.js";

const dialog = $("#question");
const answer = $("#answer");
const KEYS = [..."12345", ..."67890", "R", "+", ".", "⌫", "Clear"];

function press(key) {
  const edited = { "⌫": answer.value.slice(0, -1), Clear: "" };
  answer.value = edited[key] ?? answer.value + key;
}

$("#keypad").append(...KEYS.map((key) => make("button", { onclick: () => press(key) }, key)));
$("#cancel").onclick = () => dialog.close();
answer.onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) {
    event.preventDefault();
    $("#accept").click();
  }
};

/** With a `value` it asks for text. If `action` throws, the dialog stays open and says why. */
export function ask({ title, text = "", value, keypad = false, accept = "Save", tone = "primary" }, action) {
  write($("#question-title"), title);
  write($("#question-text"), text);
  write($("#refusal"), "");
  set(answer, { hidden: value === undefined, value: value ?? "" });
  set($("#keypad"), { hidden: !keypad });
  const button = $("#accept");
  set(button, { textContent: accept, className: tone, disabled: false });
  button.onclick = async () => {
    button.disabled = true;
    try {
      await action(answer.value);
      dialog.close();
    } catch (error) {
      write($("#refusal"), error.message);
      button.disabled = false;
    }
  };
  dialog.showModal();
  // A tablet's own keyboard would cover the keypad.
  const typing = value !== undefined && !(keypad && matchMedia("(pointer: coarse)").matches);
  (typing ? answer : $("#cancel")).focus();
}
