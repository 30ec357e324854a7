// One field of the form that is being made: its row of settings, and its rectangle on the page.

import { element } from "./dom.js";
import { $, percent } from "./view.js";

export class Field {
  row = $("field").content.firstElementChild.cloneNode(true);
  rectangle = element("div", {}, element("span"), element("i"), element("i"));

  // Takes what /forms/propose gives for a field.
  constructor(name, page, { region, kind, boxes, grid }) {
    this.page = page;
    const layout = kind ?? (boxes ? "boxes" : grid ? "grid" : "number");
    for (const [key, value] of Object.entries({ name, layout, boxes: boxes ?? 5, grid: grid ?? "1x5" })) {
      this.input(key).value = value;
    }
    this.rectangle.querySelectorAll("i").forEach((handle, n) => (handle.dataset.corner = 2 * n));
    this.row.addEventListener("input", () => this.#show());
    this.region = region;
  }

  input = (key) => this.row.querySelector(`[name="${key}"]`);

  get name() {
    return this.input("name").value.trim();
  }

  get region() {
    return this.input("region").value.split(",").map(Number);
  }

  set region(sides) {
    this.input("region").value = sides.map((side) => Number(side.toFixed(3))).join(", ");
    this.#show();
  }

  // As a form file has them. Those of another kind of field are hidden, and so left out.
  get keys() {
    const typed = (key) => (this.input(key).closest("[data-for]").hidden ? "" : this.input(key).value.trim());
    const number = (key) => typed(key) && Number(typed(key));
    const layout = this.input("layout").value;
    return {
      page: this.page > 1 && this.page,
      region: this.region,
      kind: ["tick", "text"].includes(layout) && layout,
      boxes: number("boxes"),
      grid: typed("grid"),
      format: typed("format"),
      min: number("min"),
      max: number("max"),
      sum_of: typed("sum_of").split(",").map((term) => term.trim()).filter(Boolean),
      required: this.input("required").checked,
    };
  }

  // Shows what a filled copy has there, or nothing.
  showReading(reading) {
    const cells = reading?.cells?.flat() ?? (reading ? [reading] : []);
    const isDoubtful = ({ status }) => status !== "ok" && status !== "blank";
    const text = (cell) => (cell.kind === "tick" ? (cell.value ? "ticked" : "not ticked") : cell.text);
    const shown = cells.flatMap((cell, n) => [
      n ? " · " : "",
      element("bdi", { className: isDoubtful(cell) ? "doubtful" : "" }, text(cell) ?? (isDoubtful(cell) ? "?" : "empty")),
    ]);
    const reasons = new Set(cells.filter(isDoubtful).map((cell) => cell.detail ?? `${percent(cell.confidence)} sure`));
    const notes = [...reasons].map((reason) => element("small", { className: "doubtful" }, reason));
    this.row.querySelector("output").replaceChildren(...shown, ...notes);
  }

  #show() {
    const [left, top, right, bottom] = this.region.map((side) => 100 * side);
    this.rectangle.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    this.rectangle.firstChild.textContent = this.name;
    for (const part of this.row.querySelectorAll("[data-for]")) {
      part.hidden = !part.dataset.for.split(" ").includes(this.input("layout").value);
    }
  }
}
