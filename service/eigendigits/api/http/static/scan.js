// The tab for photos and PDFs: reads them, and shows the pages beside a table of what they say.

import { offerCorrection } from "./correction.js";
import { Latest } from "./latest.js";
import * as models from "./models.js";
import { sampleTable } from "./samples.js";
import { curlLine, refusal, send } from "./service.js";
import * as table from "./table.js";
import { $, counted, showProblem, showRequest } from "./view.js";

const PATIENCE_MS = 15_000;
const FIRST_PAGE_ONLY = { every: 10_000 };

const LAYOUTS = {
  number: () => ({}),
  boxes: () => ({ boxes: $("boxes").value }),
  table: () => ({ grid: "auto" }),
  all: () => ({ all: true }),
  sudoku: () => ({ grid: "9x9", format: "9" }),
};

const reading = new Latest(fail, PATIENCE_MS);

let files = null;
let outcome = null;

// The table and its edits stay while the visitor is on another tab.
export function enter() {
  $("reading").dataset.status = "";
  showExtras();
}

export const leave = () => reading.cancel();

// Called once the model is known.
export function start() {
  if (outcome?.settings !== settings()) read();
}

export function useFiles(chosen) {
  if (!table.mayDiscard()) return;
  files = chosen;
  show(null);
  read();
}

export function read() {
  $("boxes").parentElement.hidden = $("layout").value !== "boxes";
  if (!models.current()) return models.connect();
  if (!table.mayDiscard()) return;
  show(null);
  $("summary").textContent = "Reading…";
  const task = async (signal) => {
    const sent = files ?? [await sampleTable()];
    const common = { model: models.chosen(), errors: "inline", format: $("format").value };
    const layout = LAYOUTS[$("layout").value]?.() ?? (await findLayout(sent[0], common, signal));
    const options = { ...common, ...layout, ocr: layout.grid === "auto" && models.current().readsWords };
    const { results, model } = await send("read", { ...options, preview: true }, sent, signal);
    const { error } = results[0];
    if (error && results.length === 1) throw refusal(error.status, error.detail);
    // A correction is for a picture of one number and nothing else.
    const isPlain = results.length === 1 && !results[0].page && !Object.keys(layout).length;
    return {
      results,
      settings: settings(),
      model: await models.follow(model, signal),
      correctable: isPlain && results[0].status !== "blank" && sent[0],
      line: await curlLine("read", options, sent),
    };
  };
  reading.run(task, show);
}

const settings = () => `${models.chosen()} ${$("format").value}`;

// Goes by the first page: one row of cells is taken for boxes, and more for a table.
async function findLayout(file, common, signal) {
  const options = { ...common, ...LAYOUTS.table(), ...FIRST_PAGE_ONLY };
  const { results } = await send("read", options, [file], signal);
  const rows = results[0].cells ?? [];
  if (rows.length > 1) return LAYOUTS.table();
  return rows.length ? { boxes: rows[0].length } : LAYOUTS.number();
}

function show(next) {
  outcome = next;
  const names = files?.length > 1 ? counted(files.length, "file") : files?.[0].name;
  $("source").textContent = names ?? "An example. Paste or drop your own here.";
  table.show((outcome?.results ?? []).map(asList));
  showExtras();
}

// A page's numbers are shown as a table of one column.
const asList = (page) => (page.numbers ? { ...page, cells: page.numbers.map((number) => [number]) } : page);

function showExtras() {
  showProblem(null);
  showRequest(outcome?.line);
  offerCorrection(outcome?.correctable, outcome?.model);
}

function fail(error) {
  show(null);
  showProblem(error);
}

$("layout").addEventListener("change", read);
$("boxes").addEventListener("change", () => $("boxes").reportValidity() && read());
