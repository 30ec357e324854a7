// Keeps the names that are typed, and saves them as names.csv.
// page.py puts the review's csv.js and dom.js before this, in one scope.

const MOST_LISTED = 12;

const naming = document.getElementById("naming");
const [save, progress] = ["save", "progress"].map((id) => document.getElementById(id));
const inputs = [...naming.querySelectorAll("input")];
let isForgetful = false;

const keyOf = (input) => `eigendigits.clusters.${naming.dataset.digest}.${input.id}`;
const stateOf = (input) => (input.type === "checkbox" ? "checked" : "value");
const shownFields = () => inputs.filter((input) => input.type === "text" && !input.hidden);
const namedRows = () => shownFields().map((field) => [field.name, field.value.trim()]);

// A browser may refuse storage to a page that is opened from a file.
function stored(use) {
  try {
    use(localStorage);
  } catch {
    isForgetful = true;
  }
}

function recall() {
  stored((storage) => {
    for (const input of inputs) {
      const kept = storage.getItem(keyOf(input));
      if (kept !== null) input[stateOf(input)] = JSON.parse(kept);
    }
  });
  show();
}

function show(news = "") {
  for (const cluster of naming.querySelectorAll(".cluster")) {
    const [whole, ...parts] = cluster.querySelectorAll("[type=text]");
    whole.hidden = Boolean(cluster.querySelector(":checked"));
    for (const part of parts) part.hidden = !whole.hidden;
  }
  const rows = namedRows();
  const unnamed = rows.filter(([, name]) => !name).map(([key]) => key);
  const names = new Set(rows.map(([, name]) => name).filter(Boolean));
  const listed = unnamed.slice(0, MOST_LISTED).join(", ") + (unnamed.length > MOST_LISTED ? ", …" : "");
  const remarks = [
    news,
    `${rows.length - unnamed.length} of ${rows.length} named.`,
    names.size < 2 ? "Training needs two different names." : unnamed.length && `Training will leave out ${listed}.`,
    isForgetful && "This browser keeps nothing, so save before you leave.",
  ];
  put(progress, remarks.filter(Boolean).join(" "));
}

naming.addEventListener("input", ({ target }) => {
  stored((storage) => storage.setItem(keyOf(target), JSON.stringify(target[stateOf(target)])));
  show();
});

naming.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.type !== "text") return;
  // Else the same keystroke would press the button that gets the focus.
  event.preventDefault();
  const stops = [...shownFields(), save];
  stops[stops.indexOf(event.target) + 1].focus();
});

save.addEventListener("click", () => {
  // Every download has this name, so each says which clustering it is for.
  const rows = namedRows().map((row) => [...row, naming.dataset.digest]);
  saveFile(new File([csvText([["cluster", "name", "clustering"], ...rows])], "names.csv", { type: "text/csv" }));
  show("Move names.csv from your downloads to this page's folder.");
});

addEventListener("storage", recall);
recall();
