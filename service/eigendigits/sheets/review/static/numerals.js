// Tells a value from an identifier or a word, for a text that a person gave. See sheets/numerals.py.

const SPELLINGS = {
  ".": /^-?(?=.*\d)(0|[1-9]\d*|[1-9]\d?\d?(,\d{3})+)?(\.\d+)?$/,
  ",": /^-?(?=.*\d)(0|[1-9]\d*|[1-9]\d?\d?(\.\d{3})+)?(,\d+)?$/,
};
const SIGNIFICANT_DIGITS = 15;

export function typed(text, [usualMark, hasIdentifiers] = []) {
  const marks = Object.keys(SPELLINGS).filter((mark) => SPELLINGS[mark].test(text));
  const valueBy = (mark) => text.replaceAll(mark === "." ? "," : ".", "").replace(",", ".").replace(/^(-?)\./, "$10.");
  const values = new Set((marks.includes(usualMark) ? [usualMark] : marks).map(valueBy));
  const isText = text.replace(/\D/g, "").length > SIGNIFICANT_DIGITS || (hasIdentifiers && /^\d+$/.test(text));
  return values.size === 1 && !isText ? { text, value: [...values][0] } : text;
}

// With format=number, a mark is the decimal one. But 1,250 may have been copied as it was written.
export function hasTwoMeanings(text, [usualMark] = []) {
  const [, mark = usualMark] = text.match(/^-?[1-9]\d?\d?([.,])\d{3}$/) ?? [];
  return mark !== usualMark;
}

export function typedValue(text, notation) {
  const { value } = typed(text.replace(/^(-?)0+(?=\d)/, "$1"), [text.match(/[.,]/)?.[0]]);
  return value === undefined || hasTwoMeanings(text, notation) ? text : { text, value };
}
