// The drawing pad. Its strokes are on a sheet 100 high, whatever its size on the screen.

import { handwriting } from "./samples.js";

const SHOWN_SCALE = 6;
const SENT_SCALE = 1.12; // ample for reading, and short enough to go in a curl line
const PAUSE_MS = 120;

// Fires "begin" when a fresh drawing starts, "input" as it grows, and "change" when the pen lifts.
export class Pad extends EventTarget {
  #canvas;
  #shape = { width: 100, pen: 6 };
  #ink = new Path2D();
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
    this.#ink = new Path2D();
    this.drawnOn = false;
    this.#paint();
  }

  showSample(text) {
    this.clear();
    this.#ink = handwriting(text, 0, 0, this.#shape.width, 100);
    this.#paint();
  }

  // Dark ink on white paper, in either colour scheme.
  async toFile() {
    const sheet = new OffscreenCanvas(1, 1);
    this.#paint(sheet, SENT_SCALE, "#fff");
    return new File([await sheet.convertToBlob()], "drawing.png");
  }

  #paint(canvas = this.#canvas, scale = SHOWN_SCALE, fillStyle = "transparent") {
    const { width, pen: lineWidth } = this.#shape;
    [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(100 * scale)];
    const pen = Object.assign(canvas.getContext("2d"), { fillStyle, strokeStyle: "#15161a" });
    Object.assign(pen, { lineWidth, lineCap: "round", lineJoin: "round" });
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.scale(scale, scale);
    pen.stroke(this.#ink);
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
    this.#ink.moveTo(...this.#point(event));
    this.#move(event);
  }

  #move(event) {
    if (event.pointerId !== this.#stroke?.pointer) return;
    const [x, y] = this.#point(event);
    this.#ink.lineTo(x + 0.01, y); // a line of no length would leave no dot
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
