// The drawing pad. Its strokes are in a square of side 100, whatever its size on the screen.

const PEN = 6;
const SENT_SIDE = 112; // ample for a digit, and short enough to go in a curl line
const PAUSE_MS = 120;

export const SAMPLES = {
  0: "M53 19C33 15 25 50 32 69C40 89 66 80 69 52C71 33 64 18 47 22",
  1: "M55 18C53 38 49 60 47 80",
  2: "M31 33C36 13 68 14 65 36C62 54 43 68 30 78C44 74 60 78 74 76",
  3: "M33 26C48 11 76 23 60 40C56 44 50 46 45 47C78 45 74 80 46 80C39 80 34 78 30 73",
  4: "M38 19C36 32 32 44 28 55C42 56 58 54 73 52M63 20C62 40 60 60 58 81",
  5: "M70 20C60 21 50 21 40 22L36 46C54 38 72 48 67 66C62 83 40 83 30 73",
  6: "M61 18C42 26 30 50 34 68C39 87 68 81 68 62C67 45 43 48 35 63",
  7: "M29 24C42 24 57 23 70 21C61 40 52 60 46 81",
  8: "M64 27C58 12 32 19 36 34C39 47 68 52 66 69C63 86 32 84 33 68C34 53 60 44 64 27",
  9: "M66 27C56 12 30 22 33 39C37 55 61 48 66 27C65 46 61 64 57 81",
};

// Fires "begin" when a fresh drawing starts, "input" as it grows, and "change" when the pen lifts.
export class Pad extends EventTarget {
  #canvas;
  #pen;
  #stroke = null;
  #fresh = true;

  constructor(canvas) {
    super();
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
    this.#pen.scale(canvas.width / 100, canvas.height / 100);
    Object.assign(this.#pen, { lineWidth: PEN, lineCap: "round", lineJoin: "round" });
    this.#pen.strokeStyle = "#15161a";
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    for (const ending of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(ending, (event) => this.#lift(event));
    }
  }

  clear() {
    clearInterval(this.#stroke?.timer);
    this.#stroke = null;
    this.#fresh = true;
    this.#pen.clearRect(0, 0, 100, 100);
  }

  // The visitor's first stroke replaces a sample.
  showSample(digit) {
    this.clear();
    this.#pen.stroke(new Path2D(SAMPLES[digit]));
  }

  // Dark ink on white paper, in either colour scheme.
  async toFile() {
    const sheet = new OffscreenCanvas(SENT_SIDE, SENT_SIDE);
    const paper = sheet.getContext("2d");
    Object.assign(paper, { fillStyle: "#fff", imageSmoothingQuality: "high" });
    paper.fillRect(0, 0, SENT_SIDE, SENT_SIDE);
    paper.drawImage(this.#canvas, 0, 0, SENT_SIDE, SENT_SIDE);
    return new File([await sheet.convertToBlob()], "drawing.png");
  }

  #press(event) {
    if (event.button !== 0 || this.#stroke) return;
    if (this.#fresh) {
      this.clear();
      this.#fresh = false;
      this.dispatchEvent(new Event("begin"));
    }
    this.#canvas.setPointerCapture(event.pointerId);
    const timer = setInterval(() => this.#report(), PAUSE_MS);
    this.#stroke = { pointer: event.pointerId, end: this.#point(event), timer };
    this.#move(event);
  }

  #move(event) {
    if (event.pointerId !== this.#stroke?.pointer) return;
    const [x, y] = this.#point(event);
    this.#pen.beginPath();
    this.#pen.moveTo(...this.#stroke.end);
    this.#pen.lineTo(x + 0.01, y); // a line of no length would leave no dot
    this.#pen.stroke();
    Object.assign(this.#stroke, { end: [x, y], untold: true });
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
    return [(100 * (clientX - left)) / width, (100 * (clientY - top)) / height];
  }
}
