// What a field's answers are held to: its format, its roster and its checks.

const MOST_FOUND = 6;

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

const withoutZeros = (text) => text.replace(/^0+(?=\d+$)/, "");

// An empty text is 0, and a unit is passed over.
export const numberIn = (text) => (text ? parseFloat(text.replace(",", ".").replaceAll(" ", "")) : 0);

export const whoIs = (member) => member?.cells.filter(Boolean).join(", ") ?? "";

// A format such as dd/mm/yyyy has a letter for each digit.
function isDate(text, format) {
  const [digits, letters] = [text.replace(/\D/g, ""), format.replace(/[^dmy]/gi, "").toLowerCase()];
  const part = (letter, usual) => Number([...digits].filter((_, n) => letters[n] === letter).join("") || usual);
  const [day, month, year] = [part("d", 1), part("m", 1), part("y", 0) + (letters.includes("yyyy") ? 0 : 2000)];
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCDate() === day && date.getUTCMonth() === month - 1 && year >= 1800 && year <= 2199;
}

export class Rule {
  #byText = new Map();
  #byValue = new Map(); // null where two members differ only in their leading zeros

  constructor(record) {
    Object.assign(this, record, { pattern: record.pattern && new RegExp(`^(${record.pattern})$`) });
    for (const member of this.members ?? []) {
      for (const text of member.texts) {
        const value = withoutZeros(text);
        this.#byText.set(text, member);
        this.#byValue.set(value, (this.#byValue.has(value) && this.#byValue.get(value) !== member) ? null : member);
      }
    }
  }

  member(text) {
    const plain = text.replaceAll(" ", "");
    return this.#byText.get(plain) ?? this.#byValue.get(withoutZeros(plain)) ?? null;
  }

  // A member's number is always saved alike, but keeps the spaces of a mask.
  spelling(text) {
    return (!text.includes(" ") && this.member(text)?.texts[0]) || text;
  }

  // Finds the members that have every word of the query, in their number or in any of their cells.
  search(query) {
    const words = folded(query).split(/[\s,]+/).filter(Boolean);
    const has = (member) => {
      member.searched ??= folded([...member.texts, ...member.cells].join(" "));
      return words.every((word) => member.searched.includes(word));
    };
    return words.length ? (this.members ?? []).filter(has).slice(0, MOST_FOUND) : [];
  }

  // Returns why a text cannot be right, if there is a reason.
  fault(text, mayBeWords) {
    if (!text) return this.isUnique ? "it has no number from the roster" : this.isRequired ? "it is required, and empty" : null;
    if (this.isRequired && text === "false") return "it is required, and not ticked";
    if (!this.member(text)) {
      if (mayBeWords && /\p{L}/u.test(text)) return null;
      if (!mayBeWords && this.pattern?.test(text) === false) return `${text} is not ${this.expected}`;
      if (this.members) return `${text} is not ${this.isUnique ? "in the roster" : "among the candidates"}`;
    }
    if (this.date && this.pattern.test(text) && !isDate(text, this.date)) return `there is no date ${text}`;
    if (numberIn(text) < (this.min ?? -Infinity)) return `it is less than min, ${this.min}`;
    if (numberIn(text) > (this.max ?? Infinity)) return `it is more than max, ${this.max}`;
    const weighted = (digit, n) => (n % 2 === 0 ? digit : this.checkDigit === "ean" ? 3 * digit : 2 * digit - (digit > 4 ? 9 : 0));
    const sum = [...text.replace(/\D/g, "")].reverse().reduce((total, digit, n) => total + weighted(Number(digit), n), 0);
    return this.checkDigit && sum % 10 ? `check_digit: its last digit is not the ${this.checkDigit} check digit` : null;
  }
}
