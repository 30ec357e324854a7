// Saves a table as datasets/spreadsheet.py writes it.

const FORMULA = /^(?!-[0-9]*[.,]?[0-9]+$)(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

// Text that would run as a formula gets a leading '; a negative number does not.
export function tableText(rows, delimiter = ",") {
  const line = (row) => {
    // Quotes keep a semicolon inside its cell where spreadsheets would split on it.
    const quoteAll = /[;\t]/.test(row.join("")) || (row.length === 1 && !row[0]);
    const quoted = (cell) =>
      quoteAll || /["\r\n]/.test(cell) || cell.includes(delimiter)
        ? `"${cell.replaceAll('"', '""')}"`
        : cell;
    return row.map((cell) => quoted(FORMULA.test(cell) ? `'${cell}` : cell)).join(delimiter);
  };
  return rows.map((row) => `${line(row)}\r\n`).join("");
}

export function saveTable(rows, name) {
  saveFile(new File([tableText(rows, /\.tsv$/i.test(name) ? "\t" : ",")], name, { type: "text/csv" }));
}

export function saveFile(file) {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name }).click();
}
