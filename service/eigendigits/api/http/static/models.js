// Knows which model is in use: a reader or a classifier, as the tab needs.

import { Latest } from "./latest.js";
import { describe, listModels } from "./service.js";
import { $, showModel, showProblem } from "./view.js";

// Fires "ready" when a model has been found, and "locked" when that takes a key.
export const events = new EventTarget();

const connecting = new Latest((error) => {
  showProblem(error);
  if (error.status === 401) events.dispatchEvent(new Event("locked"));
});

const choices = {}; // the visitor's, by kind
let kind = null;
let model = null;

export const current = () => model;

export const chosen = () => $("models").value;

export function choose(name) {
  if (name === chosen()) return;
  choices[kind] = name;
  connect();
}

export function connect(wanted = kind) {
  [kind, model] = [wanted, null];
  const task = async (signal) => {
    const listed = await listModels(signal);
    const { default: usual, default_reader: reader } = listed; // the same if the default is a reader
    const first = kind === "reader" ? [reader] : usual === reader ? [] : [usual];
    const others = listed.models.filter((other) => other.kind === kind).map(({ name }) => name);
    const names = [...new Set([...first, ...others])];
    const value = names.includes(choices[kind]) ? choices[kind] : names[0];
    const description = await describe(value, signal);
    return { names, value, description: { ...description, takesCorrections: listed.corrections, readsWords: listed.ocr } };
  };
  connecting.run(task, ({ names, value, description }) => {
    $("models").replaceChildren(...names.map((name) => new Option(name, name)));
    Object.assign($("models"), { value, hidden: names.length < 2 });
    $("unlock").hidden = true;
    showProblem(null);
    showModel((model = description));
    events.dispatchEvent(new Event("ready"));
  });
}

// Returns the description of the model that answered, which a promotion may have changed.
export async function follow({ name, version }, signal) {
  if (model.version !== version) {
    showModel(Object.assign(model, await describe(`${name}@${version}`, signal)));
  }
  return model;
}

$("models").addEventListener("input", () => (choices[kind] = chosen()));
