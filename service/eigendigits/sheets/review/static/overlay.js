// Draws pages and their parts. Coordinates are pixels of the page as it was given.

const LARGEST = 1600; // pixels along the side of a canvas
const [OUTLINE, TINT] = ["#3451d1aa", "#3451d114"];

const distance = ([x, y], [toX, toY]) => Math.hypot(toX - x, toY - y);

async function loaded(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

// Returns the corners of a page, beginning at the top left of the writing that `view` shows.
export function wholePage({ size: [width, height] }, [[x, y], [nextX, nextY]]) {
  const corners = [[0, 0], [width, 0], [width, height], [0, height]];
  const quarters = Math.round(Math.atan2(nextY - y, nextX - x) / (Math.PI / 2));
  return corners.map((_, n) => corners[(n + quarters + 4) % 4]);
}

// Draws what is within four corners, upright. A canvas that is asked for two parts ends with the later.
export async function cutOut(canvas, picture, corners, outline = null) {
  const asked = (canvas.asked = {});
  const images = await Promise.all(picture.layers.map(([url]) => loaded(url)));
  if (canvas.asked !== asked) return canvas;
  const [a, b, c, d] = corners;
  const sides = [distance(a, b) + distance(d, c), distance(a, d) + distance(b, c)].map((sum) => Math.max(sum / 2, 1));
  const zoom = Math.min(outline ? 4 : 1, LARGEST / Math.max(...sides));
  const [width, height] = sides.map((side) => Math.max(Math.round(side * zoom), 1));
  const [across, down] = [[b, c, a, d, width], [d, c, a, b, height]].map(([p, q, r, s, length]) =>
    [0, 1].map((n) => (p[n] + q[n] - r[n] - s[n]) / 2 / length),
  );
  const middle = [0, 1].map((n) => (a[n] + b[n] + c[n] + d[n]) / 4);
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  context.setTransform(new DOMMatrix([...across, ...down, ...middle]).translate(-width / 2, -height / 2).inverse());
  context.imageSmoothingQuality = "high";
  picture.layers.forEach(([, [left, top, right, bottom]], n) => context.drawImage(images[n], left, top, right - left, bottom - top));
  if (outline?.length) {
    const [frame, shortest] = [new Path2D(`M${outline.join(" ")}Z`), Math.min(distance(outline[0], outline[1]), distance(outline[0], outline[3]))];
    Object.assign(context, { strokeStyle: OUTLINE, fillStyle: TINT, lineWidth: shortest / 25 });
    context.fill(frame);
    context.stroke(frame);
  }
  return canvas;
}

// Each mark is an entry, with the text and the class to show it in, and what a click on it does.
export function drawPage(svg, picture, marks) {
  const shape = (tag, attributes) => {
    const node = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  };
  if (svg.picture !== picture) {
    svg.picture = picture;
    svg.setAttribute("viewBox", `0 0 ${picture?.size.join(" ") ?? "4 1"}`);
    const image = ([href, [x, y, right, bottom]]) => shape("image", { href, x, y, width: right - x, height: bottom - y, preserveAspectRatio: "none" });
    svg.firstElementChild.replaceChildren(...(picture?.layers ?? []).map(image));
  }
  // A cell of a table has its text in a corner, and anything else above it, so that the writing stays in sight.
  const drawn = ({ entry: { outline, name }, text, className, onclick }) => {
    const [[x, y], [nextX, nextY], , last] = outline;
    const size = name ? 0.3 * distance([x, y], last) : Math.max(...picture.size) / 32;
    const label = shape("text", {
      transform: `translate(${x} ${y}) rotate(${(Math.atan2(nextY - y, nextX - x) * 180) / Math.PI})`,
      x: name ? 0.2 * size : 0,
      y: !name && y > 1.2 * size ? -0.3 * size : size,
      "font-size": size,
    });
    label.textContent = text;
    const group = Object.assign(shape("g", { class: className }), { onclick });
    group.append(shape("polygon", { points: outline.join(" ") }), label);
    return group;
  };
  svg.lastElementChild.replaceChildren(...marks.filter(({ entry }) => entry.outline).map(drawn));
}
