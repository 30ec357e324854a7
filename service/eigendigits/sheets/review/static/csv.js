// Writes CSV as datasets/spreadsheet.py does.

const FORMULA = /^(?!-[0-9.,]*[0-9]$)(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

// Text that would run as a formula gets a leading '; a negative number does not.
export function csvText(rows, delimiter = ",") {
  const line = (row) => {
    // Quotes keep a semicolon inside its cell where spreadsheets would split on it.
    const quoteAll = /[;\t]/.test(row.join("")) || (row.length === 1 && !row[0]);
    const quoted = (cell) =>
      quoteAll || /["\r\n]/.test(cell) || cell.includes(delimiter)
        ? `"${cell.replaceAll('"', '""')}"`
        : cell;
    return row.map((cell) => quoted(FORMULA.test(cell) ? `'${cell}` : cell)).join(delimiter);
  };
  return `\ufeff${rows.map((row) => `${line(row)}\r\n`).join("")}`;
}
