// Shows why a digit got its label: its neighbours, and its place in the eigenspace.

import { Latest } from "./latest.js";
import { reconstruct } from "./service.js";
import { counted } from "./dom.js";
import { $, percent, showProblem } from "./view.js";

export const NEIGHBORS = 6;

const rebuilding = new Latest((error) => {
  showRebuilt();
  showProblem(error);
});

let answer = null;

// Takes a reply of /classify and its model's description. With none, the places are emptied.
export function explain(reply, model) {
  answer = reply?.label ? reply : null;
  const places = Array.from({ length: NEIGHBORS }, (_, n) => neighbor(reply?.neighbors?.[n]));
  $("neighbors").replaceChildren(...places);
  paint($("seen"), reply?.seen);
  $("components").disabled = !answer;
  rebuilding.cancel();
  if (!answer) return showRebuilt();
  $("components").max = model.components;
  rebuild();
}

function rebuild() {
  const [count, { name, version }] = [$("components").valueAsNumber, answer.model];
  $("rebuilt").classList.add("waiting");
  rebuilding.run(
    (signal) => reconstruct(answer.seen, `${name}@${version}`, count, signal),
    (rebuilt) => {
      showProblem(null);
      showRebuilt(rebuilt, count);
    },
  );
}

function showRebuilt({ image, explained_variance: share } = {}, count = 0) {
  $("rebuilt").classList.remove("waiting");
  paint($("rebuilt"), image);
  $("count").textContent = image ? counted(count, "component") : "its components";
  $("variance").textContent = image
    ? `That keeps ${percent(share)} of the variance of the training pictures.`
    : "";
}

function neighbor({ label, distance, index, image } = {}) {
  const item = $("neighbor").content.firstElementChild.cloneNode(true);
  item.ariaHidden = !label;
  if (!label) return item;
  item.querySelector("bdi").textContent = label;
  const tile = item.querySelector(".tile");
  if (image) tile.style.backgroundImage = `url("${image}")`;
  else tile.textContent = "private";
  const origin = index === null ? "A prototype" : `Training picture ${index}`;
  item.title = `${label}\n${origin}, at distance ${distance.toPrecision(3)}`;
  return item;
}

function paint(canvas, rows = [[]]) {
  [canvas.height, canvas.width] = [rows.length, rows[0].length || 1]; // which also clears it
  const pixels = new ImageData(canvas.width, canvas.height);
  rows.flat().forEach((grey, n) => pixels.data.set([grey, grey, grey, 255], 4 * n));
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}

$("components").addEventListener("input", rebuild);
