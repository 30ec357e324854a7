// Finds what is still wrong with a stack, whoever gave its texts. Checking a reading does not end these.

import { hasTwoMeanings } from "./numerals.js";
import { numberIn } from "./rule.js";

const MOST_NAMED = 3; // other pages, for a duplicate

// Returns a list of { entries, message }. `answerOf` gives an entry's answer, or null.
export function findProblems({ entries, scans, rules, isForm, isTable, sheet }, answerOf) {
  const textOf = (entry) => answerOf(entry) ?? entry.text;
  const own = entries.flatMap((entry) => {
    const { rule, status, isNote, name, column } = entry;
    const text = textOf(entry);
    const lacksTable = isTable && !isNote && !name && status === "unfamiliar" && !text;
    const lasts = status === "error" || (isNote && isForm) || lacksTable;
    const fault = !isNote && answerOf(entry) !== null && rule.fault(text, entry.mayBeWords);
    const isUnclear = rule?.hasValue && text !== entry.text && hasTwoMeanings(text, sheet?.notations[column]);
    const unclear = isUnclear && `${text} has two meanings: leave out a thousands mark, or add a 0 to decimals`;
    return [lasts && entry.reason, fault || unclear].filter(Boolean).map((message) => ({ entries: [entry], message }));
  });
  const sums = [...rules.values()].filter(({ sumOf }) => sumOf);
  const isRead = (entry) => textOf(entry) || (entry.status === "blank" && entry.picture) || answerOf(entry) !== null;
  return [
    ...own,
    ...duplicates(entries, textOf),
    ...scans.flatMap((scan) => sums.flatMap((rule) => brokenSum(scan, rule, textOf, isRead))),
  ];
}

function duplicates(entries, textOf) {
  const claims = new Map();
  for (const entry of entries.filter(({ rule, isNote }) => !isNote && rule.isUnique)) {
    const member = entry.rule.member(textOf(entry));
    if (member && !claims.has(member)) claims.set(member, []);
    claims.get(member)?.push(entry);
  }
  const described = (entry, rivals) => {
    const named = rivals.slice(0, MOST_NAMED + 1).filter((rival) => rival !== entry).slice(0, MOST_NAMED);
    const places = named.map(({ scan }) => (scan.page && scan.source === entry.scan.source ? `page ${scan.page}` : scan.place));
    const more = rivals.length - 1 - named.length;
    return { entries: [entry], message: `duplicate: also read on ${places.join(", ")}${more ? ` and ${more} more` : ""}` };
  };
  return [...claims.values()].flatMap((rivals) => (rivals.length > 1 ? rivals.map((entry) => described(entry, rivals)) : []));
}

function brokenSum(scan, { name, sumOf }, textOf, isRead) {
  const cells = scan.rows.flat();
  const [terms, total] = [cells.filter(({ field }) => sumOf.includes(field)), cells.find(({ field }) => field === name)];
  const entries = [...terms, total];
  if (!textOf(total) || !entries.every(isRead)) return [];
  const sumOfTexts = (some) => Number(some.reduce((sum, entry) => sum + numberIn(textOf(entry)), 0).toFixed(9));
  const [added, written] = [sumOfTexts(terms), sumOfTexts([total])];
  if (!(Math.abs(added - written) > 0)) return [];
  return [{ entries, message: `sum_of: ${sumOf.join(" + ")} is ${added}, but ${name} is ${written}` }];
}

// Returns each entry's messages.
export function byEntry(problems) {
  const found = new Map();
  for (const { entries, message } of problems) {
    for (const entry of entries) found.set(entry, [...(found.get(entry) ?? []), message]);
  }
  return found;
}
