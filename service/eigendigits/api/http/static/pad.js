// The drawing pad. Its strokes are on a sheet 100 high, whatever its size on the screen.

import { handwriting, toPath } from "./samples.js";

const SHOWN_SCALE = 6;
const TAP = 3;
const PAUSE_MS = 120;

// Fires "begin" when a fresh drawing starts, "input" as it grows, and "change" when the pen lifts.
export class Pad extends EventTarget {
  #canvas;
  #shape = { width: 100, pen: 6 };
  #strokes = [];
  #stroke = null;
  drawnOn = false; // by the visitor, whose first stroke replaces a sample

  constructor(canvas) {
    super();
    this.#canvas = canvas;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    for (const ending of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(ending, (event) => this.#lift(event));
    }
  }

  // The visitor's drawing stays if there is room for it.
  reshape(shape) {
    if (!this.drawnOn || shape.width < this.#shape.width) this.clear();
    this.#shape = shape;
    this.#paint();
  }

  clear() {
    clearInterval(this.#stroke?.timer);
    this.#stroke = null;
    this.#strokes = [];
    this.drawnOn = false;
    this.#paint();
  }

  showSample(text) {
    this.clear();
    this.#strokes = handwriting(text, 0, 0, this.#shape.width, 100);
    this.#paint();
  }

  // As the service takes it. One decimal is ample, and keeps a curl line short.
  toInput() {
    const rounded = (point) => point.map((value) => Math.round(10 * value) / 10);
    // The service knows no scale, so to it a tap that slips would be a 1.
    const isTap = ([[x, y], ...rest]) => rest.every(([u, v]) => Math.hypot(u - x, v - y) < TAP);
    return { strokes: this.#strokes.map((points) => (isTap(points) ? points.slice(0, 1) : points).map(rounded)) };
  }

  #paint() {
    const [canvas, { width, pen: lineWidth }] = [this.#canvas, this.#shape];
    [canvas.width, canvas.height] = [width * SHOWN_SCALE, 100 * SHOWN_SCALE];
    const pen = canvas.getContext("2d");
    Object.assign(pen, { lineWidth, strokeStyle: "#15161a", lineCap: "round", lineJoin: "round" });
    pen.scale(SHOWN_SCALE, SHOWN_SCALE);
    pen.stroke(toPath(this.#strokes));
  }

  #press(event) {
    if (event.button !== 0 || this.#stroke) return;
    if (!this.drawnOn) {
      this.clear();
      this.drawnOn = true;
      this.dispatchEvent(new Event("begin"));
    }
    this.#canvas.setPointerCapture(event.pointerId);
    const timer = setInterval(() => this.#report(), PAUSE_MS);
    this.#stroke = { pointer: event.pointerId, timer };
    this.#strokes.push([]);
    this.#move(event);
  }

  #move(event) {
    if (event.pointerId !== this.#stroke?.pointer) return;
    this.#strokes.at(-1).push(this.#point(event));
    this.#paint();
    this.#stroke.untold = true;
  }

  // A listener that is busy cancels the event, and is told again.
  #report() {
    if (!this.#stroke.untold) return;
    this.#stroke.untold = !this.dispatchEvent(new Event("input", { cancelable: true }));
  }

  #lift(event) {
    if (event.pointerId !== this.#stroke?.pointer) return;
    clearInterval(this.#stroke.timer);
    this.#stroke = null;
    this.dispatchEvent(new Event("change"));
  }

  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    return [(this.#shape.width * (clientX - left)) / width, (100 * (clientY - top)) / height];
  }
}
