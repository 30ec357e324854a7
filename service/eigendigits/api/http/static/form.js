// The tab on which a form is made: a blank, its fields, a trial on a filled copy, and the form file.

import { offerCorrection } from "./correction.js";
import { counted, saveFile, sentence } from "./dom.js";
import { followDrags } from "./form-dragging.js";
import { Field } from "./form-field.js";
import { formFile } from "./form-file.js";
import { Latest } from "./latest.js";
import * as models from "./models.js";
import { send } from "./service.js";
import { $, showProblem, showRequest } from "./view.js";

const PATIENCE_MS = 20_000;
const IN_THE_MIDDLE = [0.4, 0.48, 0.6, 0.52];

const asking = new Latest(fail, PATIENCE_MS);

let blank = null;
let pages = [];
let fields = [];
let waiting = null; // files that came before the model was known, or before the key
let unsaved = false;

export function enter() {
  $("reading").dataset.status = "";
  showProblem(null);
  showRequest(null);
  offerCorrection(null);
}

export const leave = () => asking.cancel();

export const start = () => waiting && useFiles(waiting);

// The first file is the form's picture, and later ones are a filled copy of it.
export function useFiles(files) {
  waiting = files;
  if (!models.current()) return models.connect();
  showProblem(null);
  if (blank) tryCopy(files);
  else open(files[0]);
}

function open(file) {
  summarise("Looking for fields…");
  const task = (signal) => send("forms/propose", {}, [file], signal);
  asking.run(task, ({ results }) => {
    [blank, pages, waiting] = [file, results, null];
    $("form-page").replaceChildren(...pages.map((_, n) => new Option(`Page ${n + 1}`, n + 1)));
    pages.forEach((page, n) => page.fields.forEach((proposed) => add(proposed, n + 1)));
    select(fields[0]);
    summarise();
  });
}

function tryCopy(files) {
  if (!isComplete()) return;
  summarise("Reading…");
  const parts = { form: toFile(), form_picture: blank };
  const task = (signal) => send("read", { model: models.chosen() }, files, signal, parts);
  asking.run(task, ({ results }) => {
    waiting = null;
    const copy = results.find((each) => Object.keys(each.fields).length) ?? results[0];
    const readings = new Map(Object.entries(copy.fields));
    for (const field of fields) field.showReading(readings.get(field.name));
    summarise(copy.detail ? sentence(copy.detail) : "Every field was read.");
  });
}

const toFile = () => formFile(blank, fields.map(({ name, keys }) => [name, keys]));

function isComplete() {
  const names = fields.map(({ name }) => name);
  const faulty = fields.find(({ name }, n) => !name || names.indexOf(name) < n);
  if (fields.length && !faulty) return true;
  select(faulty);
  faulty?.input("name").select();
  showProblem({ status: 422, message: faulty ? "Give each field a name of its own." : "Add a field first." });
  return false;
}

function add(proposed, page = Number($("form-page").value)) {
  let number = fields.length + 1;
  while (fields.some(({ name }) => name === `field${number}`)) number += 1;
  const field = new Field(`field${number}`, page, proposed);
  fields.push(field);
  $("fields").append(field.row);
  field.row.addEventListener("focusin", () => select(field));
  field.input("remove").addEventListener("click", () => {
    const next = fields[fields.indexOf(field) + 1];
    fields = fields.filter((other) => other !== field);
    field.row.remove();
    select(next);
    (next?.input("remove") ?? $("form-add")).focus();
    changed();
  });
  select(field);
  return field;
}

function select(field) {
  if (field) $("form-page").value = field.page;
  for (const each of fields) {
    for (const part of [each.row, each.rectangle]) part.classList.toggle("current", each === field);
  }
  show();
}

function show() {
  const [number, image] = [Number($("form-page").value), $("form-sheet").firstChild];
  if (blank && image.src !== pages[number - 1].preview) image.src = pages[number - 1].preview;
  const rectangles = fields.filter(({ page }) => page === number).map(({ rectangle }) => rectangle);
  $("regions").replaceChildren(...rectangles);
  for (const part of [image, $("regions"), $("form-download"), $("form-add"), $("form-restart")]) part.hidden = !blank;
  $("form-page").hidden = pages.length < 2;
  $("form-wanted").textContent = blank ? "Try a filled copy…" : "Choose a blank form…";
  $("form-hint").textContent = blank ? "Drag on the page to add a field." : "Drop a blank form here, or any one filled copy.";
}

function summarise(text = blank ? counted(fields.length, "field") : "") {
  $("form-summary").textContent = text;
}

// What was read is no longer what the form would give.
function changed() {
  unsaved = true;
  asking.cancel();
  for (const field of fields) field.showReading(null);
  showProblem(null);
  summarise();
}

function fail(error) {
  if (error.status >= 402 && error.status < 500) waiting = null;
  if (!error.slow) summarise();
  showProblem(error);
}

function download() {
  if (!isComplete()) return;
  const file = toFile();
  saveFile(file);
  unsaved = false;
  $("form-about").textContent = `Keep ${file.name} beside ${blank.name}. Then give it to eigendigits read as --form.`;
}

function restart() {
  if (unsaved && !confirm("Discard these fields?")) return;
  [blank, pages, fields] = [null, [], []];
  $("fields").replaceChildren();
  changed();
  unsaved = false;
  show();
}

function nameIt(field) {
  const hasFinger = matchMedia("(pointer: coarse)").matches; // whose keyboard would cover the page
  if (!hasFinger) field.input("name").select();
}

followDrags($("regions"), {
  fieldAt: (target) => fields.find(({ rectangle }) => rectangle.contains(target)),
  add: (region) => add({ region }),
  select,
  changed,
  finished: nameIt,
});

$("fields").addEventListener("input", changed);
$("form-page").addEventListener("change", () => select(null));
$("form-download").addEventListener("click", download);
$("form-restart").addEventListener("click", restart);
$("form-add").addEventListener("click", () => {
  nameIt(add({ region: IN_THE_MIDDLE }));
  changed();
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
show();
