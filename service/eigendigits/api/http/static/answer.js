// Shows the answer for one number or digit.

import { sentence } from "./dom.js";
import { $, percent, withUnit } from "./view.js";

const MEANINGS = {
  ok: "The model trusts this answer.",
  uncertain: "A close call: a person should look.",
  unfamiliar: "Unlike anything that the model knows.",
  blank: "Nothing is written here.",
};

// With no answer, the places stay and are emptied.
export function showAnswer(answer = {}) {
  const { label, text = label, unit, confidence, status = "", detail, top = [] } = answer;
  const shown = withUnit(text ?? "?", unit);
  // A confidence compares the answers that the model knows. Here, none of them may be right.
  const guess = status === "unfamiliar";
  $("reading").dataset.status = status;
  $("label").textContent = shown;
  $("label").style.setProperty("--length", [...shown].length);
  $("confidence").textContent = !text ? "" : guess ? "Only a guess" : `${percent(confidence)} sure`;
  $("status").textContent = status;
  const meaning = MEANINGS[status] ?? "The answer appears here as you draw.";
  $("meaning").textContent = detail ? sentence(detail) : meaning;
  $("top").replaceChildren(...(guess ? [] : top).map(candidate));
}

function candidate({ label, text = label, confidence }) {
  const item = $("candidate").content.cloneNode(true);
  item.querySelector("bdi").textContent = text;
  item.querySelector(".bar span").style.width = `${100 * confidence}%`;
  item.querySelector(".share").textContent = percent(confidence);
  return item;
}
