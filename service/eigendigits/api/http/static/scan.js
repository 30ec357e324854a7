// The tab for photos and PDFs: sends them to be read, and hands each page to the review screen.

import { offerCorrection } from "./correction.js";
import { counted } from "./dom.js";
import { Latest } from "./latest.js";
import * as models from "./models.js";
import { Review } from "./review.js";
import { sampleTable } from "./samples.js";
import { offerToSend } from "./scan-corrections.js";
import { Refusal, curlLine, stream } from "./service.js";
import { $, showProblem, showRequest } from "./view.js";

const PATIENCE_MS = 15_000;
const MENUS = ["layout", "boxes", "scan-format"].map($);

const LAYOUTS = {
  auto: () => ({ layout: "auto", ocr: models.current().readsWords }),
  number: () => ({}),
  boxes: () => ({ boxes: $("boxes").value }),
  table: () => ({ grid: "auto", ocr: models.current().readsWords }),
  all: () => ({ all: true }),
  sudoku: () => ({ grid: "9x9", format: "9" }),
};

const review = new Review($("review"));
const reading = new Latest(fail, PATIENCE_MS);

let [files, roster] = [null, null];
let asked = null; // the model and the menus with which the screen was, or is being, filled
let [problem, request] = [null, null];

// Reading goes on, and the answers stay, while the visitor is on another tab.
export function enter() {
  $("reading").dataset.status = "";
  offerCorrection(null);
  showExtras();
}

export function leave() {}

// Called once the model is known.
export function start() {
  if (asked?.model !== models.chosen()) change();
  else showExtras();
}

// A spreadsheet among them is the roster.
export function useFiles(chosen) {
  const isTable = ({ name }) => /\.(csv|tsv|xlsx)$/i.test(name);
  change(() => {
    roster = chosen.find(isTable) ?? roster;
    if (!chosen.every(isTable)) files = chosen.filter((file) => !isTable(file));
  });
}

// Reads again with whatever `apply` changes, unless the visitor would rather save first.
function change(apply = () => {}) {
  if (review.hasUnsavedWork && !confirm("Your answers have not been saved. Read anew all the same?")) {
    MENUS.forEach((menu, n) => asked && (menu.value = asked.menus[n]));
    if (asked) models.choose(asked.model);
  } else {
    apply();
    read();
  }
  $("boxes").parentElement.hidden = $("layout").value !== "boxes";
  $("roster-name").textContent = roster?.name ?? "Roster…";
  $("no-roster").hidden = !roster;
}

function read() {
  reading.cancel();
  [asked, problem, request] = [null, null, null];
  review.reset(files?.length > 1 ? "readings" : (files?.[0].name ?? "example"));
  if (!models.current()) return models.connect();
  asked = { model: models.chosen(), menus: MENUS.map(({ value }) => value) };
  const options = { model: asked.model, errors: "inline", format: $("scan-format").value, ...LAYOUTS[$("layout").value]() };
  const [model, parts] = [models.current(), roster && files ? { roster } : {}];
  $("source").textContent = "Reading…";
  showExtras();
  const task = async (signal) => {
    const sent = files ?? [await sampleTable()];
    if (!signal.aborted) offerToSend(review, sent, model);
    for await (const records of stream("review", { ...options, top: 3 }, sent, signal, parts)) {
      if (signal.aborted) return null;
      reading.extend();
      review.add(records);
      $("source").textContent = files ? "" : "An example. Paste or drop your own here.";
      problem = null;
      showExtras();
    }
    const { sheet, entries } = review.stack ?? {};
    if (!sheet) throw new Refusal(0, "The reading was broken off.");
    if (entries.every(({ status }) => status === "error")) {
      review.reset();
      const others = entries.length > 1 ? ` ${counted(entries.length - 1, "other")} cannot be read either.` : "";
      throw new Refusal(400, `${entries[0].reason}.${others}`);
    }
    return curlLine("read", options, sent, parts);
  };
  reading.run(task, (line) => {
    request = line;
    showExtras();
  });
}

function showExtras() {
  if (document.body.dataset.tab !== "scan") return;
  showProblem(problem);
  showRequest(request);
}

// The pages that were read stay in view, and their answers come back when they are read again.
function fail(error) {
  problem = error;
  if (!error.slow) [asked, $("source").textContent] = [null, ""];
  showExtras();
}

for (const menu of MENUS) menu.addEventListener("change", () => menu.reportValidity() && change());
$("choose-roster").addEventListener("click", () => $("roster").click());
$("no-roster").addEventListener("click", () => change(() => (roster = null)));
$("roster").addEventListener("change", ({ target }) => {
  const [chosen] = target.files;
  target.value = ""; // so that the same file can be chosen again
  change(() => (roster = chosen));
});
