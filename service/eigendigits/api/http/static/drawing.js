// The two tabs with a pad: a whole number, and one digit with its explanation.

import { showAnswer } from "./answer.js";
import { offerCorrection } from "./correction.js";
import { element } from "./dom.js";
import { NEIGHBORS, explain } from "./explanation.js";
import { Latest } from "./latest.js";
import * as models from "./models.js";
import { Pad } from "./pad.js";
import { curlLine, send } from "./service.js";
import { $, showProblem, showRequest } from "./view.js";

const TABS = {
  number: {
    route: "read",
    options: () => ({ top: 3, format: $("format").value }),
    shape: { width: 240, pen: 4 },
    hint: "Write a number here",
    samples: () => ["-12.5", "0047", "3,80", "24/12"],
    first: "-12.5",
  },
  digit: {
    route: "classify",
    options: () => ({ top: 3, neighbors: NEIGHBORS, seen: true }),
    shape: { width: 100, pen: 6 },
    hint: "Draw, paste or drop here",
    samples: ({ classes }) => [..."0123456789"].filter((digit) => classes.includes(digit)),
    first: "3",
  },
};

export const pad = new Pad($("pad"));
const reading = new Latest(fail);

let tab = TABS.number;
let picture = null; // a function that gives the file or the strokes to send

export function enter(name) {
  tab = TABS[name];
  pad.reshape(tab.shape);
  picture = pad.drawnOn ? () => pad.toInput() : null;
  showPhoto(null);
  $("samples").replaceChildren();
  settle();
}

export const chosenFile = () => picture();

export const leave = () => settle();

// Called once the model is known.
export function start() {
  const samples = tab.samples(models.current());
  const button = (text) =>
    element("button", { title: `Write ${text} for me`, onclick: () => trySample(text) }, text);
  $("samples").replaceChildren(...samples.map(button));
  if (!picture && samples.includes(tab.first)) trySample(tab.first);
  else read();
}

export function useFiles([file]) {
  pad.clear();
  picture = () => file;
  showPhoto(file);
  settle();
  read();
}

export function read() {
  if (!models.current()) return models.connect();
  if (!picture) return settle();
  $("reading").classList.add("waiting");
  $("correction").inert = true; // it is still for the picture before
  const [route, options] = [tab.route, { model: models.chosen(), ...tab.options() }];
  const task = async (signal) => {
    const sent = picture();
    const reply = await send(route, options, sent, signal);
    const model = await models.follow(reply.model, signal);
    return { sent, reply, model, line: await curlLine(route, options, sent) };
  };
  reading.run(task, settle);
}

// Shows an answer or none, and calls off whatever was under way.
function settle(outcome) {
  reading.cancel();
  show(outcome);
}

function show({ sent, reply, model, line } = {}) {
  $("reading").classList.remove("waiting");
  showProblem(null);
  showAnswer(reply);
  explain(reply, model);
  offerCorrection(reply?.status !== "blank" && sent, model);
  showRequest(line);
  const isLost = reply?.status === "unfamiliar" && pad.drawnOn;
  $("as-number").hidden = !isLost || tab === TABS.number;
  $("as-page").hidden = reply?.status !== "unfamiliar" || !(sent instanceof File) || tab !== TABS.number;
}

function fail(error) {
  show();
  showProblem(error);
}

// The service reads formats that a browser cannot show; those leave only their name.
function showPhoto(file) {
  const photo = $("photo");
  URL.revokeObjectURL(photo.src);
  photo.hidden = true;
  photo.onload = file ? () => (photo.hidden = false) : null;
  if (file) photo.src = URL.createObjectURL(file);
  $("hint").textContent = file?.name ?? tab.hint;
}

function useDrawing() {
  picture = () => pad.toInput();
  showPhoto(null);
}

function trySample(text) {
  pad.showSample(text);
  useDrawing();
  read();
}

pad.addEventListener("begin", () => {
  useDrawing();
  settle();
});
pad.addEventListener("input", (event) => {
  if (reading.busy || !models.current()) event.preventDefault();
  else read();
});
pad.addEventListener("change", read);

// Were a scrolled page to get shorter as the answer changes, the pad would slide under the pen.
$("paper").addEventListener(
  "pointerdown",
  () => (document.body.style.minHeight = `${scrollY + innerHeight}px`),
  { capture: true },
);

$("clear").addEventListener("click", () => {
  pad.clear();
  picture = null;
  showPhoto(null);
  settle();
});
