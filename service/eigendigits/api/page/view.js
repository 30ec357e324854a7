// Shows replies. What the service or a file says goes in as text, never as markup.

import { NEIGHBORS } from "./service.js";

const MEANINGS = {
  ok: "The model trusts this answer.",
  uncertain: "A close call: a person should look.",
  unfamiliar: "Unlike anything that the model knows. This is only its best guess.",
  blank: "Nothing is written here.",
};

export const $ = (id) => document.getElementById(id);

// With no answer, the places stay and are emptied.
export function showAnswer({ label, confidence, status = "", top, neighbors, seen } = {}) {
  $("reading").dataset.status = status;
  $("label").textContent = label ?? "?";
  $("label").style.setProperty("--length", [...(label ?? "?")].length);
  $("confidence").textContent = label ? `${percent(confidence)} sure` : "";
  $("status").textContent = status;
  $("meaning").textContent = MEANINGS[status] ?? "The answer appears here as you draw.";
  $("top").replaceChildren(...(top ?? []).map(candidate));
  const places = Array.from({ length: NEIGHBORS }, (_, n) => neighbor(neighbors?.[n]));
  $("neighbors").replaceChildren(...places);
  paint($("seen"), seen);
  $("components").disabled = !label;
  if (!label) showRebuilt();
}

export function showRebuilt({ image, explained_variance: share } = {}, count = 0) {
  $("rebuilt").classList.remove("waiting");
  paint($("rebuilt"), image);
  const noun = count === 1 ? "component" : "components";
  $("count").textContent = `${image ? count : "its"} ${noun}`;
  $("variance").textContent = image
    ? `That keeps ${percent(share)} of the variance of the training pictures.`
    : "";
}

export function showModel({ name, version, training_images: images, components }) {
  $("about").textContent = `Model ${name}@${version}, from ${images.toLocaleString("en")} pictures`;
  $("components").max = components;
}

export function showRequest(line, file) {
  $("request").hidden = !line;
  if (!line) return;
  $("curl").textContent = line.text;
  $("copy").textContent = "Copy";
  $("needs-key").hidden = !line.needsKey;
  $("needs-file").hidden = !line.needsFile;
  $("save").download = file.name;
}

// The service reads formats that a browser cannot show; those leave only their name.
export function showPhoto(file) {
  const photo = $("photo");
  URL.revokeObjectURL(photo.src);
  photo.hidden = true;
  photo.onload = file ? () => (photo.hidden = false) : null;
  if (file) photo.src = $("save").href = URL.createObjectURL(file);
  $("hint").textContent = file?.name ?? "Draw, paste or drop here";
}

export function showProblem(error) {
  $("trouble").hidden = !error;
  $("problem").textContent = error?.message ?? "";
  // Asking again does not mend a 4xx.
  $("retry").hidden = error?.status >= 400 && error?.status < 500;
}

// Rounding must claim neither certainty nor impossibility.
function percent(share) {
  if (share > 0.999) return ">99.9%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function candidate({ label, confidence }) {
  const item = $("candidate").content.cloneNode(true);
  item.querySelector("bdi").textContent = label;
  item.querySelector(".bar span").style.width = `${100 * confidence}%`;
  item.querySelector(".share").textContent = percent(confidence);
  return item;
}

function neighbor({ label, distance, index, image } = {}) {
  const item = $("neighbor").content.firstElementChild.cloneNode(true);
  item.ariaHidden = !label;
  if (!label) return item;
  item.querySelector("bdi").textContent = label;
  if (image) item.querySelector(".tile").style.backgroundImage = `url("${image}")`;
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
