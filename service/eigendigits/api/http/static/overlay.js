// Draws a page with what was found on it. Coordinates are those of the reply.

import { $ } from "./view.js";

const CLOSE_UP_MARGIN = 0.15;

// Each mark is a reading, with the text and the class to show it in, and what a click on it does.
export function drawPage(page, marks) {
  showPart($("sheet"), page, page?.size && [0, 0, ...page.size]);
  const found = marks.filter(({ reading }) => reading.box);
  $("marks").replaceChildren(...found.map((mark) => drawMark(mark, page)));
}

export function drawCloseUp(page, reading) {
  set($("crop").querySelector("polygon"), { points: reading?.corners?.join(" ") ?? "" });
  const [left, top, right, bottom] = reading?.box ?? [0, 0, ...(page?.size ?? [0, 0])];
  const [width, height] = [right - left, bottom - top];
  const margin = CLOSE_UP_MARGIN * Math.min(width, height);
  showPart($("crop"), page, [left - margin, top - margin, width + 2 * margin, height + 2 * margin]);
}

function showPart(svg, page, view) {
  svg.classList.toggle("empty", !page?.preview);
  if (!page?.preview) return;
  const [image, [width, height]] = [svg.querySelector("image"), page.size];
  svg.setAttribute("viewBox", view.join(" "));
  if (image.getAttribute("href") !== page.preview) set(image, { href: page.preview, width, height });
}

// A cell has its text in a corner, and a number above it, so that the writing stays in sight.
function drawMark({ reading, text, className, onclick }, page) {
  const [left, top, right, bottom] = reading.box;
  const corners = reading.corners ?? [[left, top], [right, top], [right, bottom], [left, bottom]];
  const [[x, y], [nextX, nextY], , [lastX, lastY]] = corners;
  const degrees = (Math.atan2(nextY - y, nextX - x) * 180) / Math.PI;
  const inCell = reading !== page;
  const size = inCell ? 0.28 * Math.hypot(lastX - x, lastY - y) : Math.max(...page.size) / 22;
  const isAbove = !inCell && y > 1.2 * size;
  const label = shape("text", {
    transform: `translate(${x} ${y}) rotate(${degrees})`,
    x: inCell ? 0.2 * size : 0,
    y: isAbove ? -0.3 * size : size,
    "font-size": size,
  });
  label.textContent = text;
  const group = Object.assign(shape("g", { class: className }), { onclick });
  group.append(shape("polygon", { points: corners.join(" ") }), label);
  return group;
}

const shape = (tag, attributes) => set(document.createElementNS($("sheet").namespaceURI, tag), attributes);

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}
