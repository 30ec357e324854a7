// Opens the tab that the address names, and hands it files, models and keys.

import * as drawing from "./drawing.js";
import * as form from "./form.js";
import * as models from "./models.js";
import * as scan from "./scan.js";
import { useKey } from "./service.js";
import { $, showProblem } from "./view.js";

const TABS = { number: drawing, scan, form, digit: drawing };

const DOCUMENT = /^application\/pdf|\.(pdf|tiff?|[ct]sv|xlsx)$/i; // by type and name; a TIFF may have pages

let name = null;

function openTab() {
  const named = location.hash.slice(1);
  const next = Object.hasOwn(TABS, named) ? named : "number";
  if (next === name) return;
  TABS[name]?.leave();
  document.body.dataset.tab = name = next;
  for (const link of $("tabs").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  TABS[name].enter(name);
  models.connect(name === "digit" ? "classifier" : "reader");
}

function reconnect() {
  TABS[name].leave();
  models.connect();
}

// One picture can be a digit or a number, and any file a form. Anything else is a stack.
function useFiles([...files]) {
  if (!files.length) return;
  const isPicture = files.length === 1 && !DOCUMENT.test(`${files[0].type} ${files[0].name}`);
  const isDigit = name === "digit" && files.length === 1 && files[0].type !== "application/pdf";
  if (isDigit || name === "form" || (name === "number" && isPicture)) TABS[name].useFiles(files);
  else useAsStack(files);
}

function useAsStack(files) {
  location.hash = "scan";
  openTab();
  scan.useFiles(files);
}

addEventListener("hashchange", openTab);
models.events.addEventListener("ready", () => TABS[name].start());
// Taking the focus from someone who is drawing would bring up a phone's keyboard.
models.events.addEventListener("locked", () => drawing.pad.drawnOn || $("key").select());
$("models").addEventListener("change", reconnect);
$("retry").addEventListener("click", reconnect);
$("format").addEventListener("change", drawing.read);
$("as-page").addEventListener("click", () => useAsStack([drawing.chosenFile()]));

$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey($("key").value);
  reconnect();
});

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  useFiles(target.files);
  target.value = ""; // so that the same file can be chosen again
});

addEventListener("paste", ({ clipboardData }) => useFiles(clipboardData.files));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("awaiting");
});
addEventListener("dragleave", () => document.body.classList.remove("awaiting"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("awaiting");
  if (event.dataTransfer.files.length) useFiles(event.dataTransfer.files);
  else showProblem({ status: 415, message: "That is no file. Save the picture, then drop it." });
});

openTab();
