// A stack under review: its readings, the answers that a person has given, and what is left to do.
//
// An answer is a text that was accepted. The browser keeps it under the id of the writing, so it
// outlasts a reload and another run. A draft is only typed, and never counts as checked.

import { byEntry, findProblems } from "./problems.js";
import { Rule } from "./rule.js";
import { cellText } from "./xlsx.js";
import { crc32, utf8 } from "./zip.js";

const PREFIX = "eigendigits-review/";

export class Stack {
  scans = [];
  entries = [];
  sheet = null; // comes once every page is read
  problems = [];
  isForgetful = false;
  #messages = new Map();
  #saved = null;

  constructor({ pages, rules, columns }) {
    Object.assign(this, { pages, columns, isForm: Boolean(columns) });
    this.rules = new Map(rules.map((rule) => [rule.name, new Rule(rule)]));
  }

  addScan(scan) {
    scan.entries = [...scan.rows.flat(), ...(scan.note ? [scan.note] : [])];
    for (const entry of scan.entries) {
      const [rule, picture] = [this.rules.get(entry.field), scan.pictures[entry.page]];
      Object.assign(entry, { scan, rule, picture, isNote: entry === scan.note, draft: null, read: entry.text });
      this.#recallAnswer(entry);
      this.entries.push(entry);
    }
    this.scans.push(scan);
  }

  setSheet(sheet) {
    this.sheet = sheet;
    this.scans.forEach(({ entries }, n) => {
      sheet.cells[n].forEach(([row, column], place) => {
        Object.assign(entries[place], { row, column, text: column === null ? "" : cellText(sheet.rows[row][column]) });
      });
    });
    this.savedKey = `${PREFIX}saved/${crc32(utf8(this.entries.map(({ id }) => id).join()))}`;
    this.#saved = this.#stored((storage) => storage.getItem(this.savedKey));
  }

  // Takes in what another tab has done.
  recall() {
    for (const entry of this.entries) this.#recallAnswer(entry);
    this.#saved = localStorage.getItem(this.savedKey);
  }

  answer(entry, text) {
    Object.assign(entry, { answer: text, draft: null });
    const key = PREFIX + entry.id;
    this.#stored((storage) => (text === null ? storage.removeItem(key) : storage.setItem(key, JSON.stringify([text, entry.read]))));
  }

  markSaved() {
    this.#saved = this.#answers();
    this.#stored((storage) => storage.setItem(this.savedKey, this.#saved));
  }

  // A sheet of tables has no status for its rows.
  get isTable() {
    return Boolean(this.sheet) && !("status" in this.sheet.roles);
  }

  get isUnsaved() {
    return this.#answers() !== (this.#saved ?? "[]");
  }

  // Call this after a change, before asking for what is left to do.
  update() {
    this.problems = findProblems(this, ({ answer }) => answer);
    this.#messages = byEntry(this.problems);
  }

  problemsOf(entry) {
    return this.#messages.get(entry) ?? [];
  }

  needsChecking(entry) {
    return entry.draft !== null || (entry.answer === null && (entry.isDoubtful || this.#messages.has(entry)));
  }

  // Returns the reader's reasons for doubting an entry that is still unchecked.
  doubtsAbout(entry) {
    const problems = this.problemsOf(entry);
    if (!entry.isDoubtful || entry.answer !== null || problems.includes(entry.reason)) return [];
    // Sums are added up anew, so what the reader said of one may no longer hold.
    const isSum = (remark) => remark.startsWith("sum_of: ");
    return entry.reason.split("; ").flatMap((doubt) => (!isSum(doubt) ? [doubt] : problems.some(isSum) ? [] : ["its sum was in doubt"]));
  }

  // Returns all that still speaks against an entry.
  remarksOn(entry) {
    const unfinished = entry.draft === null ? [] : [`"${entry.draft}" was typed, but not accepted`];
    return [...this.doubtsAbout(entry), ...this.problemsOf(entry), ...unfinished];
  }

  // An empty answer may only have meant that nothing was found, so it does not erase a later reading.
  #recallAnswer(entry) {
    const [answer = null, read] = this.#stored((storage) => JSON.parse(storage.getItem(PREFIX + entry.id))) ?? [];
    entry.answer = answer === "" && read !== entry.read ? null : answer;
  }

  #answers() {
    return JSON.stringify(this.entries.flatMap(({ id, answer }) => (answer === null ? [] : [[id, answer]])));
  }

  #stored(use) {
    try {
      return use(localStorage);
    } catch {
      this.isForgetful = true;
      return null;
    }
  }
}

export const textOf = ({ answer, text }) => answer ?? text;
