// Writes a workbook as datasets/workbook.py does. A cell is a text, or a number's { text, value }.

import { utf8, zipped } from "./zip.js";

const SCHEMAS = "http://schemas.openxmlformats.org";
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const FIRST_OWN_FORMAT = 164;
const WIDEST = 60; // characters of a column

export const cellText = (cell) => cell.text ?? cell;

const hex = (mark) => mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");

const escaped = (text) =>
  text
    .replace(/_(?=x[0-9a-fA-F]{4}_)|[\0-\x08\x0b-\x1f\ufffe\uffff]/g, (mark) => `_x${hex(mark)}_`)
    .replace(/[&<>]/g, (mark) => `&#x${hex(mark)};`);

const letters = (column) => (column < 0 ? "" : letters(Math.floor(column / 26) - 1) + String.fromCharCode(65 + (column % 26)));

function numberFormat({ value }) {
  if (typeof value !== "string") return value === undefined ? "@" : "General";
  return (0).toFixed(value.split(".")[1]?.length ?? 0);
}

// `isTinted` takes a row and a column, counted below the header.
export function workbook(header, rows, isTinted) {
  const [styles, widths, first] = [new Map(), [], header.length ? 1 : 0];
  const line = (cells, row) => {
    const written = cells.map((cell, column) => {
      const look = JSON.stringify([numberFormat(cell), row < first, isTinted(row - first, column)]);
      if (!styles.has(look)) styles.set(look, styles.size + 1);
      widths[column] = Math.max(widths[column] ?? 4, cellText(cell).length);
      const start = `<c r="${letters(column)}${row + 1}" s="${styles.get(look)}"`;
      if (cell.text) return `${start}><v>${cell.value}</v></c>`;
      return cell ? `${start} t="inlineStr"><is><t xml:space="preserve">${escaped(cell)}</t></is></c>` : `${start}/>`;
    });
    return `<row r="${row + 1}">${written.join("")}</row>`;
  };
  const data = [...(first ? [header] : []), ...rows].map(line).join("");
  const frozen = first ? '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>' : "";
  const columns = widths.map((width, n) => `<col min="${n + 1}" max="${n + 1}" width="${Math.min(width, WIDEST) + 3}" customWidth="1"/>`);
  const parts = {
    "[Content_Types].xml": `<Types xmlns="${SCHEMAS}/package/2006/content-types">
      <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      <Default Extension="xml" ContentType="application/xml"/>
      <Override PartName="/xl/workbook.xml" ContentType="${SPREADSHEET}.sheet.main+xml"/>
      <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${SPREADSHEET}.worksheet+xml"/>
      <Override PartName="/xl/styles.xml" ContentType="${SPREADSHEET}.styles+xml"/></Types>`,
    "_rels/.rels": relationships({ officeDocument: "xl/workbook.xml" }),
    "xl/_rels/workbook.xml.rels": relationships({ worksheet: "worksheets/sheet1.xml", styles: "styles.xml" }),
    "xl/workbook.xml": `<workbook ${MAIN} xmlns:r="${RELATIONS}"><bookViews><workbookView/></bookViews>
      <sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    "xl/worksheets/sheet1.xml": `<worksheet ${MAIN}>
      <sheetViews><sheetView workbookViewId="0">${frozen}</sheetView></sheetViews>
      ${columns.length ? `<cols>${columns.join("")}</cols>` : ""}<sheetData>${data}</sheetData></worksheet>`,
    "xl/styles.xml": styleSheet([...styles.keys()].map((look) => JSON.parse(look))),
  };
  const declaration = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
  return zipped(Object.entries(parts).map(([name, xml]) => [name, utf8(declaration + xml)]));
}

function relationships(targets) {
  const one = ([type, target]) => `<Relationship Id="${type}" Type="${RELATIONS}/${type}" Target="${target}"/>`;
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${Object.entries(targets).map(one).join("")}</Relationships>`;
}

// Excel reserves the first style, and the first two fills.
function styleSheet(looks) {
  const own = [...new Set(looks.map(([format]) => format))];
  const formats = own.map((format, n) => `<numFmt numFmtId="${FIRST_OWN_FORMAT + n}" formatCode="${format}"/>`);
  const style = ([format, isBold, isTinted]) =>
    `<xf numFmtId="${FIRST_OWN_FORMAT + own.indexOf(format)}" fontId="${isBold ? 1 : 0}" fillId="${isTinted ? 2 : 0}"
      borderId="0" xfId="0" applyNumberFormat="1" applyFont="1" applyFill="1"/>`;
  const [font, plain] = ['<sz val="11"/><name val="Calibri"/>', '<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'];
  return `<styleSheet ${MAIN}><numFmts count="${own.length}">${formats.join("")}</numFmts>
    <fonts count="2"><font>${font}</font><font><b/>${font}</font></fonts>
    <fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
      <fill><patternFill patternType="solid"><fgColor rgb="FFFFE699"/></patternFill></fill></fills>
    <borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
    <cellStyleXfs count="1">${plain}</cellStyleXfs>
    <cellXfs count="${looks.length + 1}">${plain}${looks.map(style).join("")}</cellXfs>
    <cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`;
}
