// "It should be…": sends a picture with its right answer to /corrections.

import { Latest } from "./latest.js";
import { send } from "./service.js";
import { $ } from "./view.js";

const sending = new Latest((error) => tell(error.message, true));

let subject = null;

// Takes the file or strokes that was read and the description of its model, or nothing to withdraw the offer.
export function offerCorrection(picture, model) {
  subject = picture && model.takesCorrections ? { picture, model } : null;
  Object.assign($("correction"), { hidden: !subject, inert: false });
  $("right").value = "";
  tell("The service keeps the picture, to teach the model.");
  const labels = subject?.model.kind === "classifier" ? model.classes : [];
  $("labels").replaceChildren(...labels.map((label) => new Option(label)));
}

function tell(words, isBad = false) {
  $("receipt").textContent = words;
  $("receipt").classList.toggle("bad", isBad);
}

$("correction").addEventListener("submit", (event) => {
  event.preventDefault();
  const [sent, right] = [subject, $("right").value.trim()];
  const options = { model: sent.model.name, [sent.model.kind === "reader" ? "text" : "label"]: right };
  tell("Sending…");
  sending.run(
    // With no signal, a correction is not called off by the next one.
    () => send("corrections", options, sent.picture),
    ({ label, text = label }) => sent === subject && tell(`Thank you. It is kept as ${text}.`),
  );
});
