// Lets a pointer draw a rectangle on the page, move one, or pull its corner.

const LEAST_SIDE = 0.008; // of the page; less is a click

const clamp = (share, least = 0, most = 1) => Math.min(Math.max(share, least), most);

const spanning = ([x, y], [otherX, otherY]) => [
  Math.min(x, otherX),
  Math.min(y, otherY),
  Math.max(x, otherX),
  Math.max(y, otherY),
];

// `fieldAt` gives the field that an element belongs to, and `add` makes one for a region.
export function followDrags(surface, { fieldAt, add, select, changed, finished }) {
  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
  };

  surface.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    let field = fieldAt(down.target);
    const [start, before, { corner }] = [place(down), field?.region, down.target.dataset];
    if (field) select(field);

    const regionAt = (point) => {
      if (!before) return spanning(start, point);
      if (corner) return spanning(before.slice(2 - corner, 4 - corner), point);
      const shift = [0, 1].map((axis) => clamp(point[axis] - start[axis], -before[axis], 1 - before[axis + 2]));
      return before.map((side, n) => side + shift[n % 2]);
    };

    surface.setPointerCapture(down.pointerId);
    surface.onpointermove = (move) => {
      const region = regionAt(place(move));
      if (Math.min(region[2] - region[0], region[3] - region[1]) < LEAST_SIDE) return;
      field ??= add(region);
      field.region = region;
      changed();
    };
    surface.onlostpointercapture = () => {
      surface.onpointermove = null;
      if (field) finished(field);
    };
  });
}
