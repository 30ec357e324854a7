// What a file or the service says goes in as text, never as markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A screen reader repeats a live region whenever it is written to.
export function put(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export function saveFile(file) {
  element("a", { href: URL.createObjectURL(file), download: file.name }).click();
}
