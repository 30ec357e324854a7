// Shows one reading beside its writing, with what speaks against it and what else it could be.

import { element, put } from "./dom.js";
import { cutOut, wholePage } from "./overlay.js";
import { stateOf } from "./readings.js";
import { whoIs } from "./rule.js";
import { textOf } from "./stack.js";

export function showWriting(part, { picture, view, outline, corners }) {
  const isWhole = part("whole").getAttribute("aria-pressed") === "true";
  part("close-up").hidden = part("whole").hidden = !picture;
  part("close-up").classList.toggle("whole", isWhole);
  // A frame round free writing would lead the eye past a digit that the reader missed.
  const framed = (isWhole ? outline : corners) ?? [];
  if (picture) cutOut(part("close-up"), picture, isWhole ? wholePage(picture, view) : view, framed);
}

export function showEntry(part, stack, entry, accept) {
  const { rule, draft, isNote } = entry;
  const text = draft ?? textOf(entry);
  const field = Object.assign(part("answer"), { readOnly: isNote });
  field.placeholder = isNote ? "Nothing to type" : rule.members ? "Part of a number or name" : "";
  if (field.value !== text) field.value = text;
  part("card").dataset.state = stateOf(stack, entry);
  put(part("place"), entry.place);
  put(part("accept"), entry.answer !== null && draft === null ? "✓ Checked" : "Accept");

  const problems = stack.problemsOf(entry);
  const original = entry.answer === null ? entry.reason : `read as ${entry.text || "nothing"}`;
  const hasDoubts = entry.isDoubtful && entry.answer === null;
  put(part("reason"), hasDoubts ? stack.doubtsAbout(entry).join("; ") : original);

  const member = !isNote && rule.member(text.trim());
  const found = draft !== null && !member ? rule.search(draft) : [];
  const faults = draft === null ? problems : [!found.length && rule.fault(text.trim(), entry.mayBeWords)];
  const unit = entry.unit && /\d$/.test(text) && `The unit was read as ${entry.unit}`;
  put(part("match"), [member && whoIs(member), unit, ...faults].filter(Boolean).join(" · "));
  part("match").classList.toggle("warns", faults.some(Boolean));

  const offers = found.length ? found.map(({ texts }) => texts[0]) : isNote ? [] : entry.alternatives;
  const offer = (other) => {
    const label = [other, whoIs(rule.member(other))].filter(Boolean).join(" · ");
    return element("button", { type: "button", onclick: () => accept(other) }, label);
  };
  part("offers").replaceChildren(...offers.filter((other) => other !== text).map(offer));
  part("offers").classList.toggle("found", found.length > 0);
}
