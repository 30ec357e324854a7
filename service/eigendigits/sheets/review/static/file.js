// Opens the review screen on the records that the review file holds.

import { Review } from "./review.js";

const main = document.getElementById("review");
const opened = new Review(main);

history.scrollRestoration = "manual"; // or a reload leaves the field off the screen
opened.reset(main.dataset.name, main.dataset.output);
opened.add([...document.querySelectorAll('script[type="application/json"]')].map(({ text }) => JSON.parse(text)));
opened.focus();
