// Sends the readings that were checked on the review screen to /corrections, each with its place.

import { counted, element, put } from "./dom.js";
import { teachable } from "./saving.js";
import { send } from "./service.js";

const button = element("button", { hidden: true, onclick: sendAll });
const receipt = element("span", { id: "sent", role: "status" });

let offer = null;

export function offerToSend(review, files, model) {
  if (!offer) review.addEventListener("change", showButton);
  offer = { review, files, model, sent: new Map() };
  review.part("teaching").append(button, receipt);
  put(receipt, "");
}

function unsent({ review: { stack }, model, sent }) {
  return stack && model.takesCorrections ? teachable(stack).filter((entry) => sent.get(entry) !== entry.answer) : [];
}

function showButton() {
  const { length } = unsent(offer);
  button.hidden = !length;
  put(button, `Send ${length} to the service, which keeps the writing`);
}

async function sendAll() {
  const [{ review, files, model, sent }, entries] = [offer, unsent(offer)];
  let number = -1; // two files may have one name, so they are counted by their first pages
  const fileOf = new Map(review.stack.scans.map((scan) => [scan, files[(number += scan.page > 1 ? 0 : 1)]]));
  button.disabled = true;
  put(receipt, "Sending…");
  try {
    for (const entry of entries) {
      const { scan, answer, corners, box } = entry;
      const place = corners ? { corners: corners.join() } : { box: box?.join() };
      await send("corrections", { model: model.name, text: answer, page: scan.page, ...place }, fileOf.get(scan));
      sent.set(entry, answer);
    }
    put(receipt, `Thank you. It keeps ${counted(entries.length, "correction")}.`);
  } catch (error) {
    put(receipt, error.message);
  }
  button.disabled = false;
  showButton();
}
