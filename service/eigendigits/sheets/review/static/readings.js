// The table of all readings. It grows as pages are read, and a click on a cell chooses that reading.

import { element, put } from "./dom.js";
import { whoIs } from "./rule.js";
import { textOf } from "./stack.js";

export function stateOf(stack, entry) {
  if (stack.needsChecking(entry)) return "doubtful";
  if (stack.problemsOf(entry).length) return "faulty";
  return entry.answer === null ? entry.status : "checked";
}

export class Readings {
  #rows = [];

  constructor(table, stack, choose) {
    Object.assign(this, { table, stack, choose });
    table.replaceChildren();
    if (stack.columns) table.append(this.#heading(stack.columns));
  }

  add(scan) {
    const cell = (entry, properties = {}) => {
      const onclick = () => this.choose(entry);
      entry.button = element("button", { tabIndex: -1, title: entry.place, onclick });
      return element("td", properties, entry.button);
    };
    const lines = scan.rows.map((entries) => {
      const remark = element("td", { className: "quiet remark" });
      this.#rows.push({ entries, remark });
      return element("tr", {}, ...entries.map((entry) => cell(entry)), remark);
    });
    if (scan.header) lines.unshift(element("tr", {}, ...scan.header.map((name) => element("th", {}, name))));
    if (scan.note) lines.push(element("tr", {}, cell(scan.note, { colSpan: 1 + (scan.rows[0]?.length ?? 0) })));
    if (this.stack.pages > 1) {
      const isContinued = scan.page && scan.source === this.stack.scans.at(-2)?.source;
      const title = isContinued ? `page ${scan.page}` : scan.place.split(/[/\\]/).at(-1);
      lines[0]?.prepend(element("th", { scope: "rowgroup", rowSpan: lines.length, title: scan.place }, title));
    }
    this.table.append(element("tbody", {}, ...lines));
  }

  refresh(current) {
    for (const entry of this.stack.entries) {
      const className = `${stateOf(this.stack, entry)}${entry === current ? " current" : ""}`;
      if (entry.button.parentNode.className !== className) entry.button.parentNode.className = className;
      put(entry.button, entry.isNote ? entry.reason : textOf(entry));
    }
    for (const { entries, remark } of this.#rows) {
      const people = entries.map((entry) => whoIs(entry.rule.member(textOf(entry))));
      const problems = entries.flatMap((entry) => this.stack.problemsOf(entry));
      put(remark, [...new Set([...people, ...problems])].filter(Boolean).join(" · "));
    }
  }

  // Scrolls the table alone, so that the card stays where it is.
  reveal({ button, isNote }) {
    const frame = this.table.parentNode;
    const [inner, outer] = [button, frame].map((node) => node.getBoundingClientRect());
    const beyond = (near, far, margin) => Math.min(inner[near] - outer[near] - margin, 0) + Math.max(inner[far] - outer[far] + margin, 0);
    frame.scrollBy(isNote ? -frame.scrollLeft : beyond("left", "right", 0), beyond("top", "bottom", inner.height));
  }

  #heading(names) {
    const all = [...(this.stack.pages > 1 ? [""] : []), ...names, ""];
    return element("thead", {}, element("tr", {}, ...all.map((name) => element("th", {}, name))));
  }
}
