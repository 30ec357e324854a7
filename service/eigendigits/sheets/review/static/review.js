// The review screen, for the review file and for the page at /. sheets/review/records.py feeds it.

import { showEntry, showWriting } from "./card.js";
import { counted, element, put, saveFile } from "./dom.js";
import { MARKUP } from "./markup.js";
import { drawPage } from "./overlay.js";
import { Readings, stateOf } from "./readings.js";
import { lessonFile, sheetFile, teachable } from "./saving.js";
import { Stack, textOf } from "./stack.js";

// Fires "change" whenever it is drawn anew.
export class Review extends EventTarget {
  stack = null;
  #root;
  #readings;
  #current;
  #history; // each entry that was accepted, with its answer before
  #isChosen; // whether a person went to the current entry, rather than being led there
  #isFollowing; // whether it shows each page as it comes
  #stem;
  #suffixes;

  constructor(root) {
    super();
    this.#root = Object.assign(root, { innerHTML: MARKUP, className: "review", hidden: true });
    const on = (id, type, listener) => this.part(id).addEventListener(type, listener);
    on("answer", "input", ({ target }) => this.#type(target.value));
    on("card", "submit", (event) => this.#submit(event));
    // The second half of a double click, or a key that is held, would accept a reading unseen.
    const ignore = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
    root.addEventListener("click", (event) => event.detail > 1 && event.target.matches("#accept, #offers *") && ignore(event), true);
    root.addEventListener("keydown", (event) => event.repeat && ["Enter", "Escape"].includes(event.key) && ignore(event), true);
    on("skip", "click", () => this.#move(1));
    on("undo", "click", () => this.#undo());
    on("problems", "click", () => this.#move(1, (entry) => this.stack.problemsOf(entry).length));
    on("lesson", "click", async () => saveFile(await lessonFile(this.stack, this.#stem)));
    on("whole", "click", ({ target }) => {
      target.setAttribute("aria-pressed", target.getAttribute("aria-pressed") !== "true");
      showWriting(this.part, this.#current);
    });
    for (const type of ["pointerdown", "keydown"]) root.addEventListener(type, () => (this.#isFollowing = false));
    addEventListener("keydown", (event) => root.offsetParent && this.#current && this.#press(event));
    addEventListener("beforeunload", (event) => this.hasUnsavedWork && event.preventDefault());
    addEventListener("storage", () => {
      this.stack?.recall();
      this.refresh();
    });
  }

  part = (id) => this.#root.querySelector(`#${id}`);

  get hasUnsavedWork() {
    return Boolean(this.stack?.isUnsaved || this.stack?.entries.some(({ draft }) => draft !== null));
  }

  // Empties it. What is saved next is called after `name`; `output` is a sheet that was written uncorrected.
  reset(name = "", output = "") {
    const [, stem, suffix = "csv"] = name.match(/^(.*?)(?:\.(xlsx|csv|tsv)|\.[^.]*)?$/is);
    this.#stem = `${stem}-checked`;
    this.#suffixes = [...new Set([output ? suffix.toLowerCase() : "xlsx", "xlsx", "csv"])];
    [this.stack, this.#current, this.#history, this.#isFollowing] = [null, null, [], true];
    const button = (own, n) =>
      element("button", { className: n ? "" : "primary", onclick: () => this.#save(own) }, n ? own.toUpperCase() : `Save ${own.toUpperCase()}`);
    this.part("saving").replaceChildren(...this.#suffixes.map(button));
    const unchanged = output ? ` ${output} itself stays uncorrected.` : "";
    put(this.part("destination"), `Saving downloads ${this.#stem}.${this.#suffixes[0]}.${unchanged}`);
    this.refresh();
  }

  // Takes the next records, and shows them.
  add(records) {
    for (const record of records) {
      if (record.kind === "start") {
        this.stack = new Stack(record);
        this.#readings = new Readings(this.part("table"), this.stack, (entry) => this.#goTo(entry, true));
      } else if (record.kind === "scan") {
        this.stack.addScan(record);
        this.#readings.add(record);
      } else {
        this.stack.setSheet(record);
      }
    }
    this.stack.update();
    const { sheet, entries, scans } = this.stack;
    const first = () => entries.find((entry) => this.stack.needsChecking(entry)) ?? entries[0];
    const shown = sheet ? first() : scans.at(-1)?.entries[0];
    if (shown && (this.#isFollowing || !this.#current)) this.#show(shown);
    else this.refresh();
  }

  focus() {
    if (!this.#current) return;
    this.part("answer").focus({ preventScroll: true });
    this.part("answer").select();
    this.part("card").scrollIntoView({ block: "nearest" });
  }

  refresh() {
    const { stack } = this;
    this.#root.hidden = !stack;
    if (stack) {
      stack.update();
      this.#showTotals();
      this.part("card").hidden = !this.#current;
      this.#readings.refresh(this.#current);
      if (this.#current) showEntry(this.part, stack, this.#current, (text) => this.#accept(text));
      const picture = this.#current?.picture;
      const marks = (this.#current?.scan.entries ?? []).filter((entry) => picture && entry.picture === picture);
      drawPage(this.part("sheet"), picture, marks.map((entry) => this.#mark(entry)));
    }
    this.dispatchEvent(new Event("change"));
  }

  #mark(entry) {
    const className = `${stateOf(this.stack, entry)}${entry === this.#current ? " current" : ""}`;
    return { entry, className, text: textOf(entry), onclick: () => this.#goTo(entry, true) };
  }

  #showTotals() {
    const { stack, part } = this;
    const read = stack.scans.reduce((sum, { pictures }) => sum + pictures.length, 0);
    const left = stack.entries.filter((entry) => stack.needsChecking(entry)).length;
    const [table] = stack.pages === 1 && !stack.isForm && stack.entries[0]?.name.startsWith("row") ? stack.scans : [];
    const size = table ? `${table.rows.length}×${table.rows[0].length} cells` : counted(stack.pages, "page");
    const words = [
      stack.sheet ? size : `${read} of ${counted(stack.pages, "page")} read`,
      left ? `${left} to check` : stack.sheet && (stack.problems.length ? "all checked" : "nothing to check"),
      stack.isUnsaved && "not yet saved",
    ];
    put(part("summary"), words.filter(Boolean).join(", "));
    Object.assign(part("progress"), { hidden: Boolean(stack.sheet), max: stack.pages, value: read });
    put(part("problems"), counted(stack.problems.length, "open problem"));
    part("problems").hidden = !stack.problems.length;
    part("saving").hidden = !stack.sheet;
    part("forgetful").hidden = !stack.isForgetful;
    const lessons = teachable(stack).length;
    part("teaching").hidden = !lessons;
    put(part("lesson"), `Save ${counted(lessons, "checked reading")} for teach`);
  }

  #show(entry, isChosen = false) {
    [this.#current, this.#isChosen] = [entry, isChosen];
    showWriting(this.part, entry);
    this.refresh();
    this.#readings.reveal(entry);
  }

  #goTo(entry, isChosen) {
    this.#show(entry, isChosen);
    this.focus();
  }

  // Returns the nearest entry that is wanted, going round at either end.
  #next(step, isWanted) {
    const entries = step > 0 ? this.stack.entries : [...this.stack.entries].reverse();
    const after = entries.indexOf(this.#current) + 1;
    return [...entries.slice(after), ...entries.slice(0, after)].find(isWanted);
  }

  #move(step, isWanted = (entry) => !["ok", "blank"].includes(stateOf(this.stack, entry))) {
    this.#goTo(this.#next(step, isWanted) ?? this.#next(step, () => true), true);
  }

  #type(text) {
    this.#current.draft = text === textOf(this.#current) ? null : text;
    this.refresh();
  }

  #submit(event) {
    event.preventDefault();
    const text = this.part("answer").value.trim();
    const firstFound = this.part("offers").matches(".found") && this.part("offers").firstChild;
    if (firstFound && /\p{L}/u.test(text)) firstFound.focus(); // a name is no answer yet
    else this.#accept(text);
  }

  #accept(text) {
    const [{ stack }, entry] = [this, this.#current];
    this.#history.push([entry, entry.answer]);
    stack.answer(entry, entry.isNote ? "" : entry.rule.spelling(text));
    stack.update();
    const next = this.#next(1, (other) => stack.needsChecking(other));
    this.#goTo(next ?? entry, false);
    if (!next) this.part("saving").firstChild.focus();
  }

  // Drops what is typed, or the answer of a reading that a person went to, or else the last answer given.
  #undo() {
    let entry = this.#current;
    if (entry.draft !== null) {
      entry.draft = null;
    } else if (entry.answer !== null && (this.#isChosen || !this.#history.length)) {
      this.#history = this.#history.filter(([other]) => other !== entry);
      this.stack.answer(entry, null);
    } else if (this.#history.length) {
      const [last, before] = this.#history.pop();
      this.stack.answer((entry = last), before);
    }
    this.#goTo(entry, false);
  }

  #save(suffix) {
    if (!this.stack.sheet) return;
    saveFile(sheetFile(this.stack, this.#stem, suffix));
    this.stack.markSaved();
    this.refresh();
    if (this.#current && this.stack.needsChecking(this.#current)) this.focus();
  }

  #press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isHere = this.#root.contains(event.target) || event.target === document.body;
    if (event.key?.toLowerCase() === "s" && (event.ctrlKey || event.metaKey)) this.#save(this.#suffixes[0]);
    else if (event.key === "Escape" && isHere && !event.isComposing) this.#undo();
    else if (step && event.target.matches(".found > *")) event.target[step > 0 ? "nextSibling" : "previousSibling"]?.focus();
    else if (step && this.#root.contains(event.target)) this.#move(step, event.shiftKey ? () => true : undefined);
    else return;
    event.preventDefault();
  }
}
