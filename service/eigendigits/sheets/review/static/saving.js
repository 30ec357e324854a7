// The files that the review saves: the sheet with its answers, and the checked writing for `teach`.

import { csvText } from "./csv.js";
import { typed, typedValue } from "./numerals.js";
import { cutOut } from "./overlay.js";
import { byEntry, findProblems } from "./problems.js";
import { cellText, workbook } from "./xlsx.js";
import { utf8, zipped } from "./zip.js";

const LEGIBLE = /^[-\d.,/: ]*\d[-\d.,/: ]*$/;

export function sheetFile(stack, stem, suffix) {
  const { header, rows, tinted } = corrected(stack);
  const name = `${stem}.${suffix}`;
  if (suffix === "xlsx") return new File(workbook(header, rows, (row, column) => tinted.has(`${row} ${column}`)), name);
  const lines = [...(header.length ? [header] : []), ...rows.map((row) => row.map(cellText))];
  return new File([csvText(lines, suffix === "tsv" ? "\t" : ",")], name, { type: "text/csv" });
}

// A row that no answer has touched stays exactly as the reader wrote it.
function corrected(stack) {
  const { sheet } = stack;
  const [header, rows, tinted] = [[...sheet.header], sheet.rows.map((row) => [...row]), new Set()];
  const [inRow, before, details] = [rows.map(() => []), byEntry(findProblems(stack, () => null)), []];
  for (const entry of stack.entries.filter(({ row }) => row !== undefined)) {
    inRow[entry.row].push(entry);
    if (stack.remarksOn(entry).length) tinted.add(`${entry.row} ${entry.column ?? 0}`);
    if (entry.answer !== null && !entry.isNote) writeAnswer(rows[entry.row], entry, sheet);
  }
  inRow.forEach((own, row) => {
    const isChanged = (entry) => (entry.answer ?? entry.draft) !== null || `${before.get(entry) ?? []}` !== `${stack.problemsOf(entry)}`;
    if (stack.isTable) {
      details[row] = detail(stack, own.filter((entry) => !entry.name || entry.draft !== null || stack.problemsOf(entry).length));
      return;
    }
    const entries = [...new Set([own[0].scan.note ?? own[0], ...own])];
    if (entries.some(isChanged)) writeStatus(rows[row], entries, stack);
  });
  // A table has no column for problems until there is one.
  if (details.some(Boolean)) {
    if (header.length) header.push("detail");
    rows.forEach((cells, row) => cells.push(details[row]));
  }
  return { header, rows, tinted };
}

function writeAnswer(cells, { answer, text, column, rule }, { members, notations, roles }) {
  const [, number, unit] = ("unit" in roles && !rule.fault(answer) && answer.match(/^(.*\d) ?(\D+)$/)) || ["", answer];
  if (answer !== text) cells[column] = (rule.hasValue ? typedValue : typed)(number, notations[column]);
  if (unit) cells[roles.unit] = unit;
  if (!(column in members)) return;
  rule.members[0].cells.forEach((_, n) => {
    cells[members[column] + n] = typed(rule.member(answer)?.cells[n] ?? "", notations[members[column] + n]);
  });
}

function writeStatus(cells, entries, stack) {
  const { roles } = stack.sheet;
  const [remarks, isAnswered] = [detail(stack, entries), entries.some(({ answer, isNote }) => answer !== null && !isNote)];
  const hasFailed = entries.some(({ status }) => status === "error");
  cells[roles.detail] = remarks;
  cells[roles.status] = hasFailed ? "error" : remarks ? "uncertain" : isAnswered ? "checked" : "ok";
  for (const stale of ["confidence", "verdict"]) if (isAnswered && stale in roles) cells[roles[stale]] = "";
}

// Gives each remark once, after the cells that it is about.
function detail(stack, entries) {
  const names = new Map();
  for (const entry of entries) {
    const name = stack.isForm ? entry.name : (entry.name.match(/column \d+$/)?.[0] ?? "");
    for (const remark of stack.remarksOn(entry)) names.set(remark, [...(names.get(remark) ?? []), name].filter(Boolean));
  }
  return [...names].map(([remark, own]) => (own.length ? `${own.join(", ")}: ${remark}` : remark)).join("; ");
}

// Those that a person has checked, whose writing has a known place, and whose text a reader could give.
export const teachable = ({ entries }) =>
  entries.filter(({ answer, draft, sample, rule, mayBeWords, isNote, alternatives }) => {
    const isNumber = !isNote && LEGIBLE.test(answer ?? "") && !alternatives.includes("true");
    return isNumber && sample && draft === null && (mayBeWords || rule.member(answer) || rule.pattern?.test(answer));
  });

export async function lessonFile(stack, stem) {
  const [files, labels] = [[], [["file", "text", "source"]]];
  for (const { id, picture, sample, answer, place } of teachable(stack)) {
    const canvas = await cutOut(document.createElement("canvas"), picture, sample);
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    files.push([`${id}.png`, new Uint8Array(await png.arrayBuffer())]);
    labels.push([`${id}.png`, answer, place]);
  }
  return new File(zipped([["labels.csv", utf8(csvText(labels))], ...files]), `${stem}.zip`);
}
