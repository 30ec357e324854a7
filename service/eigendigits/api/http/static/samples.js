// Writing for visitors who bring none. It is drawn here, and read by the service like any other.

// Each stands in the middle of a square of side 100.
const GLYPHS = {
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
  "-": "M35 52C45 50 55 51 65 50",
  ".": "M49 78q2 -2 2 1q-2 2 -2 -1",
  ",": "M52 75C53 82 50 88 46 93",
  "/": "M64 12C55 38 46 62 36 88",
};
const WIDTHS = { 1: 36, "-": 48, ".": 26, ",": 26, "/": 44 };
const USUAL_WIDTH = 56;

const TABLE = [
  ["1", "12.5", "-3", "240"],
  ["2", "9.75", "", "186"],
  ["3", "10.2", "-7", "95"],
  ["4", "8.6", "4", "307"],
];

const STEP = 3; // between the points of a stroke

// Returns the strokes of a text, in the middle of a rectangle and as large as fits it.
export function handwriting(text, left, top, width, height) {
  const advances = [...text].map((character) => WIDTHS[character] ?? USUAL_WIDTH);
  const length = advances.reduce((sum, advance) => sum + advance, 0);
  const scale = Math.min(height / 100, (0.86 * width) / length);
  let place = new DOMMatrix().translate(left + width / 2, top + height / 2).scale(scale);
  place = place.translate(-length / 2 - 50, -50);
  return advances.flatMap((advance, n) => {
    const own = place.translate(advance / 2);
    place = place.translate(advance);
    return GLYPHS[text[n]].split(/(?=M)/).map((curve) => pointsOf(curve, own));
  });
}

function pointsOf(curve, place) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", curve);
  const length = path.getTotalLength();
  const steps = Math.ceil(length / STEP);
  return Array.from({ length: steps + 1 }, (_, n) => {
    const { x, y } = place.transformPoint(path.getPointAtLength((n * length) / steps));
    return [x, y];
  });
}

export function toPath(strokes) {
  const path = new Path2D();
  for (const points of strokes) {
    path.moveTo(...points[0]);
    for (const [x, y] of points) path.lineTo(x + 0.01, y); // a line of no length would leave no dot
  }
  return path;
}

export async function sampleTable() {
  const [width, height] = [180, 90]; // of a cell
  const sheet = new OffscreenCanvas(880, 540);
  const pen = sheet.getContext("2d");
  Object.assign(pen, { fillStyle: "#f4f1e8", strokeStyle: "#223", lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, sheet.width, sheet.height);
  pen.translate(70, 108);
  pen.rotate(-0.05);
  TABLE.forEach((row, r) =>
    row.forEach((text, c) => {
      pen.lineWidth = 2;
      pen.strokeRect(c * width, r * height, width, height);
      pen.lineWidth = 3.5;
      pen.stroke(toPath(handwriting(text, c * width, r * height + 14, width, height - 20)));
    }),
  );
  return new File([await sheet.convertToBlob()], "example.png");
}
