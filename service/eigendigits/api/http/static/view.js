// What every tab shows.

import { counted } from "./dom.js";

export const $ = (id) => document.getElementById(id);

// Rounding must claim neither certainty nor impossibility.
export function percent(share) {
  if (share > 0.999) return ">99.9%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

export function showModel({ name, version, training_images: images }) {
  const origin = images ? `, from ${counted(images, "picture")}` : "";
  $("about").textContent = `Model ${name}@${version}${origin}`;
}

export function showRequest(line) {
  $("request").hidden = !line;
  if (!line) return;
  $("curl").textContent = line.text;
  $("copy").textContent = "Copy";
  $("needs-key").hidden = !line.needsKey;
  $("needs-file").hidden = line.files.length !== 1;
  $("needs-files").hidden = line.files.length < 2;
  URL.revokeObjectURL($("save").href);
  const [file] = line.files;
  if (file) Object.assign($("save"), { href: URL.createObjectURL(file), download: file.name });
}

export function showProblem(error) {
  const locked = error?.status === 401;
  $("trouble").hidden = !error || locked;
  $("trouble").classList.toggle("slow", Boolean(error?.slow));
  $("problem").textContent = error?.message ?? "";
  // Asking again does not mend a 4xx.
  $("retry").hidden = error?.status >= 400 && error?.status < 500;
  if (!locked) return;
  $("locked").textContent = error.message;
  $("unlock").hidden = false;
}

// navigator.clipboard is missing over plain HTTP, which is how a service is often reached.
$("copy").addEventListener("click", () => {
  getSelection().selectAllChildren($("curl"));
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
});

export const withUnit = (text, unit) => (unit ? `${text} ${unit}` : text);
