// Connects the pad, files and controls to the service and the view.

import { Pad, SAMPLES } from "./pad.js";
import * as service from "./service.js";
import * as view from "./view.js";
import { $ } from "./view.js";

// Runs one task at a time. A new one calls off the last, whose reply is then never shown.
class Latest {
  #running = null;

  get busy() {
    return this.#running !== null;
  }

  cancel() {
    this.#running?.abort();
    this.#running = null;
  }

  async run(task, show) {
    this.cancel();
    const { signal } = (this.#running = new AbortController());
    const outcome = await task(signal).then(
      (result) => () => show(result),
      (error) => () => fail(error),
    );
    if (signal.aborted) return;
    this.#running = null;
    outcome();
  }
}

const pad = new Pad($("pad"));
const [connecting, reading, rebuilding] = [new Latest(), new Latest(), new Latest()];

let picture = null; // a function that gives the file to send
let model = null; // the description of the model in use
let answer = null;

const reference = ({ name, version }) => `${name}@${version}`;

function connect() {
  reading.cancel();
  model = null;
  const task = async (signal) => {
    const listed = await service.listModels(signal);
    const names = [...new Set([listed.default, ...listed.models.map(({ name }) => name)])];
    const chosen = names.includes($("models").value) ? $("models").value : listed.default;
    return { names, chosen, description: await service.describe(chosen, signal) };
  };
  connecting.run(task, ({ names, chosen, description }) => {
    $("models").replaceChildren(...names.map((name) => new Option(name, name)));
    Object.assign($("models"), { value: chosen, hidden: names.length < 2 });
    $("unlock").hidden = true;
    adopt(description);
    if (!picture && model.classes.includes("3")) trySample("3");
    else read();
  });
}

function adopt(description) {
  model = description;
  view.showModel(model);
  for (const button of $("samples").elements) {
    button.hidden = !model.classes.includes(button.textContent);
  }
}

function read() {
  if (!model) return connecting.busy || connect();
  if (!picture) return settle(null);
  $("reading").classList.add("waiting");
  const chosen = $("models").value;
  const task = async (signal) => {
    const file = await picture();
    const reply = await service.classify(file, chosen, signal);
    // A promotion may have changed the model since the page last asked.
    const same = reference(reply.model) === reference(model);
    const description = same ? model : await service.describe(reference(reply.model), signal);
    return { file, reply, description, line: await service.curlLine(file, chosen) };
  };
  reading.run(task, ({ file, reply, description, line }) => {
    adopt(description);
    settle(reply);
    view.showRequest(line, file);
    rebuild();
  });
}

function rebuild() {
  if (!answer?.label) return;
  const count = $("components").valueAsNumber;
  $("rebuilt").classList.add("waiting");
  rebuilding.run(
    (signal) => service.reconstruct(answer.seen, reference(answer.model), count, signal),
    (rebuilt) => view.showRebuilt(rebuilt, count),
  );
}

// Show an answer or none, and call off whatever was under way.
function settle(reply) {
  reading.cancel();
  rebuilding.cancel();
  answer = reply;
  $("reading").classList.remove("waiting");
  view.showProblem(null);
  view.showAnswer(reply ?? {});
  if (!reply) view.showRequest(null);
}

function fail(error) {
  settle(null);
  if (error.status !== 401) return view.showProblem(error);
  model = null;
  $("locked").textContent = error.message;
  $("unlock").hidden = false;
  $("key").select();
}

function useDrawing() {
  picture = () => pad.toFile();
  view.showPhoto(null);
}

function trySample(digit) {
  pad.showSample(digit);
  useDrawing();
  read();
}

function useFile(file) {
  pad.clear();
  picture = () => file;
  view.showPhoto(file);
  settle(null);
  read();
}

pad.addEventListener("begin", () => {
  useDrawing();
  settle(null);
});
pad.addEventListener("input", (event) => (reading.busy || !model ? event.preventDefault() : read()));
pad.addEventListener("change", read);

for (const digit of Object.keys(SAMPLES)) {
  const button = document.createElement("button");
  Object.assign(button, { textContent: digit, title: `Draw a ${digit} for me` });
  button.addEventListener("click", () => trySample(digit));
  $("samples").append(button);
}

$("clear").addEventListener("click", () => {
  pad.clear();
  picture = null;
  view.showPhoto(null);
  settle(null);
});

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) useFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});

addEventListener("paste", ({ clipboardData: { files } }) => files.length && useFile(files[0]));
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("paper").classList.add("awaiting");
});
addEventListener("dragleave", () => $("paper").classList.remove("awaiting"));
addEventListener("drop", (event) => {
  event.preventDefault();
  $("paper").classList.remove("awaiting");
  const [file] = event.dataTransfer.files;
  if (file) useFile(file);
  else view.showProblem({ status: 415, message: "That is no file. Save the picture, then drop it." });
});

$("components").addEventListener("input", rebuild);
$("models").addEventListener("change", connect);
$("retry").addEventListener("click", connect);

$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  service.useKey($("key").value);
  connect();
});

// navigator.clipboard is missing over plain HTTP, which is how a service is often reached.
$("copy").addEventListener("click", () => {
  getSelection().selectAllChildren($("curl"));
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
});

view.showPhoto(null);
settle(null);
connect();
