// The readings of some pages, as a table to edit and download: a row a page, or each page's grid.

import { saveTable } from "./csv.js";
import { drawCloseUp, drawPage } from "./overlay.js";
import { $, counted, element, percent, sentence, withUnit } from "./view.js";

const HEADER = ["source", "page", "text", "confidence", "status"];

let pages = [];
let entries = []; // for each reading: its page, its field, and whether a person has checked it
let shown = null; // the page in view
let unsaved = false;

export function show(results) {
  pages = results;
  entries = pages.flatMap((page) =>
    hasGrids()
      ? gridOf(page).flatMap((row, r) =>
          row.map((cell, c) => makeEntry(page, cell, `Row ${r + 1}, column ${c + 1}`)),
        )
      : [makeEntry(page, page, titleOf(page))],
  );
  unsaved = false;
  $("download").hidden = !entries.length;
  $("pager").hidden = pages.length < 2;
  $("table").replaceChildren(...(hasGrids() ? [] : entries.map(pageRow)));
  turnTo(pages[0]);
}

export const mayDiscard = () =>
  !unsaved || confirm("Your edits have not been downloaded. Discard them?");

const hasGrids = () => pages.some((page) => page.cells);

const gridOf = (page) => page?.cells ?? [];

const titleOf = ({ filename, page }) => (page ? `${filename}, page ${page}` : filename);

const entriesOf = (page) => entries.filter((entry) => entry.page === page);

function stateOf({ reading: { status }, checked }) {
  if (checked) return "checked";
  // An empty cell is usual in a grid, but a page without its number is not.
  return status === "ok" || (status === "blank" && hasGrids()) ? status : "doubtful";
}

function verdictOf({ status, confidence, detail, error }) {
  if (error || detail) return sentence(error?.detail ?? detail);
  return ["ok", "uncertain"].includes(status) ? `${status}, ${percent(confidence)} sure` : status;
}

// Gives a page's entries the shape of its grid.
function inRows(page) {
  const flat = entriesOf(page);
  return gridOf(page).map((row) => flat.splice(0, row.length));
}

// Without their units, 500 g and 2 kg in one column would mislead.
function hasMixedUnits({ cells = [] }, reading) {
  if (!reading.unit) return false;
  const column = Math.max(...cells.map((row) => row.indexOf(reading)));
  return cells.some(({ [column]: cell }) => cell?.unit && cell.unit !== reading.unit);
}

function makeEntry(page, reading, place) {
  const plain = { size: 1, autocomplete: "off", spellcheck: false, enterKeyHint: "next" };
  const value = withUnit(reading.text ?? "", hasMixedUnits(page, reading) && reading.unit);
  const field = element("input", { ...plain, value, ariaLabel: place });
  const entry = { page, reading, place, field, cell: element("td", {}, field), checked: false };
  field.addEventListener("focus", () => {
    field.select();
    if (page !== shown) turnTo(page);
    refresh(entry);
  });
  field.addEventListener("input", () => check(entry));
  field.addEventListener("keydown", (event) => press(event, entry));
  return entry;
}

function pageRow({ page, cell }) {
  const isOneFile = pages.every(({ filename }) => filename === page.filename);
  const title = isOneFile && page.page ? `Page ${page.page}` : titleOf(page);
  const verdict = element("td", { className: "quiet" }, verdictOf(page));
  return element("tr", {}, element("th", { scope: "row" }, title), cell, verdict);
}

function turnTo(page) {
  shown = page;
  $("position").textContent = `${pages.indexOf(page) + 1} of ${pages.length}`;
  if (hasGrids()) {
    const rows = inRows(page).map((row) => element("tr", {}, ...row.map(({ cell }) => cell)));
    $("table").replaceChildren(...rows);
  }
  refresh();
}

function check(entry) {
  entry.checked = unsaved = true;
  refresh(entry);
}

function press(event, entry) {
  const n = entries.indexOf(entry);
  const columns = gridOf(entry.page)[0]?.length ?? 1;
  if (event.key === "Enter") {
    check(entry);
    const next = [...entries.slice(n), ...entries].find((other) => stateOf(other) === "doubtful");
    if (next) goTo(next);
    else $("download").focus();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    goTo(entries[event.key === "ArrowDown" ? n + columns : n - columns] ?? entry);
  } else {
    return;
  }
  event.preventDefault();
}

function goTo(entry) {
  if (entry.page !== shown) turnTo(entry.page);
  entry.field.focus();
}

// Brings colours, counts and pictures up to date. `current` is the entry to look at closely.
function refresh(current = entriesOf(shown).find((entry) => stateOf(entry) === "doubtful")) {
  for (const entry of entries) {
    entry.cell.className = stateOf(entry);
    entry.field.ariaInvalid = stateOf(entry) === "doubtful";
    entry.field.style.setProperty("--length", entry.field.value.length);
  }
  const marks = entriesOf(shown).map((entry) => ({
    reading: entry.reading,
    text: entry.field.value,
    className: `${stateOf(entry)}${entry === current ? " current" : ""}`,
    onclick: () => goTo(entry),
  }));
  drawPage(shown, marks);
  // It keeps its room, so that the table does not jump under a finger.
  const near = current ?? entriesOf(shown)[0];
  $("close-up").hidden = !near;
  drawCloseUp(shown, near?.reading);
  $("place").textContent = near?.place ?? "";
  $("doubt").textContent = near ? verdictOf(near.reading) : "";
  $("summary").textContent = summary();
}

function summary() {
  if (!shown) return "";
  const rows = gridOf(shown);
  const lost = hasGrids() ? pages.filter((page) => !gridOf(page).length).length : 0;
  if (lost && !rows.length) return verdictOf(shown);
  const doubts = entries.filter((entry) => stateOf(entry) === "doubtful").length;
  return [
    rows.length ? `${rows.length}×${rows[0].length} cells` : counted(pages.length, "page"),
    ...(shown.warning ? [`but ${shown.warning}`] : []),
    ...(doubts ? [`${doubts} to check`] : shown.warning ? [] : ["nothing to check"]),
    ...(lost ? [`no table on ${counted(lost, "page")}`] : []),
  ].join(", ");
}

const textOf = ({ field }) => field.value.trim();

function pageLines() {
  const line = (entry) => {
    const { filename, page, confidence, status } = entry.page;
    return [filename, page, textOf(entry), ...(entry.checked ? ["", "checked"] : [confidence, status])];
  };
  return [HEADER, ...entries.map(line)];
}

// As in the command, several tables go one under another, and each row says where it is from.
function gridLines() {
  if (pages.length === 1) return inRows(shown).map((row) => row.map(textOf));
  const width = Math.max(...pages.map((page) => gridOf(page)[0]?.length ?? 0));
  const columns = Array.from({ length: width }, (_, c) => c);
  const lines = (page) =>
    (gridOf(page).length ? inRows(page) : [[]]).map((row) => [
      page.filename,
      page.page,
      ...columns.map((c) => row[c] && textOf(row[c])),
    ]);
  return [[...HEADER.slice(0, 2), ...columns.map((c) => c + 1)], ...pages.flatMap(lines)];
}

function download() {
  const lines = (hasGrids() ? gridLines() : pageLines()).map((line) => line.map((cell) => `${cell ?? ""}`));
  saveTable(lines, `${pages[0].filename.replace(/\.[^.]*$/, "")}.csv`);
  unsaved = false;
}

$("download").addEventListener("click", download);
$("previous").addEventListener("click", () => turnTo(pages.at(pages.indexOf(shown) - 1)));
$("next").addEventListener("click", () => turnTo(pages[pages.indexOf(shown) + 1] ?? pages[0]));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
