// The review file's script. It is written into the page after csv.js, whose saveTable it calls.

const $ = (id) => document.getElementById(id);

const { name, header, rows, doubts, onceChecked, rosters: lists } = JSON.parse($("data").textContent);
const rosters = new Map(Object.entries(lists).map(([column, entries]) => [Number(column), new Map(entries)]));
const member = (column, text) => rosters.get(column)?.get(text.replaceAll(" ", ""));
const nobody = (column) => Object.fromEntries(Object.keys(lists[column]?.[0][1] ?? {}).map((other) => [other, ""]));
const rowPlaces = new Map(doubts.map(({ row, place }) => [row, place]));

// What a person typed or accepted for each doubt, or null. Each is stored under a key of its own,
// so that two tabs do not overwrite each other.
const answers = doubts.map(() => null);
const storageKey = (n) => `eigendigits-review/${$("data").dataset.digest}/${n}`;
let unsaved = false;

function stored(use) {
  try {
    use(localStorage);
  } catch {
    $("forgetful").hidden = false;
  }
}

function recall() {
  stored((storage) => doubts.forEach((_, n) => (answers[n] = storage.getItem(storageKey(n)))));
  show();
}

function answer(n, text) {
  answers[n] = text;
  unsaved = true;
  const key = storageKey(n);
  stored((storage) => (text === null ? storage.removeItem(key) : storage.setItem(key, text)));
  show();
}

function corrected() {
  const table = rows.map((row) => [...row]);
  const unfinished = new Set(doubts.flatMap(({ row }, n) => (answers[n] === null ? [row] : [])));
  doubts.forEach(({ row, column }, n) => {
    if (answers[n] === null) return;
    const text = answers[n].trim();
    const status = unfinished.has(row) ? {} : onceChecked;
    Object.assign(table[row], status, member(column, text) ?? nobody(column), { [column]: text });
  });
  return table;
}

function save() {
  saveTable([...(header.length ? [header] : []), ...corrected()], name);
  unsaved = false;
  show();
}

// Showing

const whoIs = (column, text) => Object.values(member(column, text) ?? {}).filter(Boolean).join(", ");

// Says whose number it is, and whether another row has it too.
function describeMatch(element, table, { row, column }) {
  const text = table[row][column];
  const others = table.flatMap((cells, r) => (r !== row && cells[column] === text ? [r] : []));
  const places = others.slice(0, 3).map((r) => rowPlaces.get(r) ?? `row ${r + 1} of the table`);
  const twice = others.length ? `Also read on ${places.join("; ")}` : "";
  const words = member(column, text) ? [whoIs(column, text), twice] : [text && "Not in the roster"];
  put(element, words.filter(Boolean).join(" · "));
  element.classList.toggle("warns", !member(column, text) || others.length > 0);
}

// A screen reader repeats a live region whenever it is written to.
function put(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function show() {
  const table = corrected();
  doubts.forEach((doubt, n) => {
    const [card, checked] = [cards[n], answers[n] !== null];
    const text = answers[n] ?? rows[doubt.row][doubt.column];
    if (fields[n].value !== text) fields[n].value = text;
    card.classList.toggle("checked", checked);
    put(card.querySelector(".entry button"), checked ? "✓ Checked" : "Accept");
    if (rosters.has(doubt.column)) describeMatch(card.querySelector(".match"), table, doubt);
  });
  const done = answers.filter((text) => text !== null).length;
  const count = doubts.length ? `${done} of ${doubts.length} checked` : "No reading is in doubt";
  put($("progress"), unsaved ? `${count}, not yet saved` : count);
  if ($("whole").open) showTable(table);
}

function showTable(table) {
  const line = (kind, cells) => {
    const row = document.createElement("tr");
    for (const text of cells) row.appendChild(document.createElement(kind)).textContent = text;
    return row;
  };
  const lines = table.map((cells) => line("td", cells));
  doubts.forEach(({ row, column }, n) => {
    lines[row].cells[column].className = answers[n] === null ? "doubtful" : "checked";
  });
  $("table").replaceChildren(line("th", header));
  for (const row of lines) $("table").append(row);
}

// Moving about

function goTo(n) {
  if (!fields[n]) return;
  fields[n].focus({ preventScroll: true });
  fields[n].select();
  cards[n].scrollIntoView({ block: "nearest" });
}

function accept(n, text) {
  answer(n, text);
  const next = [answers.indexOf(null, n), answers.indexOf(null)].find((found) => found >= 0);
  if (next === undefined) $("save").focus();
  else goTo(next);
}

function makeCard({ row, column, picture, place, reason, alternatives }, n) {
  const card = $("doubt").content.firstElementChild.cloneNode(true);
  const part = (selector) => card.querySelector(selector);
  if (picture) part("img").src = picture;
  else part("img").remove();
  part(".place").textContent = place;
  part(".reason").textContent = reason;
  part("label").htmlFor = part("input").id = `reading-${n}`;
  for (const text of alternatives.filter((other) => other !== rows[row][column])) {
    const textContent = [text, whoIs(column, text)].filter(Boolean).join(" · ");
    const button = Object.assign(document.createElement("button"), { type: "button", textContent });
    button.addEventListener("click", () => accept(n, text));
    part(".alternatives").append(button);
  }
  card.addEventListener("input", () => answer(n, fields[n].value));
  card.addEventListener("submit", (event) => {
    event.preventDefault();
    accept(n, fields[n].value);
  });
  card.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, Escape: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (event.key === "Escape") answer(n, null);
    goTo(n + step);
  });
  return $("doubts").appendChild(card);
}

const cards = doubts.map(makeCard);
const fields = cards.map((card) => card.querySelector("input"));

document.title = $("title").textContent = `Check ${name}`;
$("keys").hidden = $("whole").open = !doubts.length;
$("save").addEventListener("click", save);
$("whole").addEventListener("toggle", show);
addEventListener("storage", recall);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  save();
});

recall();
goTo(answers.indexOf(null));
