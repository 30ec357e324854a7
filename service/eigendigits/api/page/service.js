// Talks to the service. Every address is relative, so that the page works under a path prefix.

export const NEIGHBORS = 6;
const LARGEST_INLINE = 24_000; // bytes; a shell limits the length of a command

const WORDS = {
  413: "That picture is too large.",
  415: "That is not a picture that can be read.",
  502: "The service cannot be reached.",
  503: "The service is busy. Try again in a moment.",
  504: "The service took too long.",
};

let key = "";

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function useKey(text) {
  key = text.trim();
}

export const listModels = (signal) => ask("models", { signal });

export const describe = (model, signal) => ask(`models/${model}`, { signal });

export function classify(file, model, signal) {
  const body = new FormData();
  body.append("file", file);
  return ask(classifyPath(model), { method: "POST", body, signal });
}

export function reconstruct(image, model, components, signal) {
  const path = `reconstruct?model=${model}&components=${components}&normalize=never`;
  return ask(path, { method: "POST", body: JSON.stringify({ image }), signal });
}

// The line names a variable in the key's place, because people share such lines.
export async function curlLine(file, model) {
  const words = ["curl", quote(new URL(classifyPath(model), document.baseURI).href)];
  if (key) words.push('-H "Authorization: Bearer $EIGENDIGITS_API_KEY"');
  const needsFile = file.size > LARGEST_INLINE;
  if (needsFile) {
    words.push("--data-binary", quote(`@./${file.name}`));
  } else {
    const image = btoa(bytesAsText(new Uint8Array(await file.arrayBuffer())));
    words.push("--data", quote(JSON.stringify({ image })));
  }
  return { text: words.join(" "), needsKey: Boolean(key), needsFile };
}

const classifyPath = (model) => `classify?model=${model}&top=3&neighbors=${NEIGHBORS}&seen=true`;

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

const bytesAsText = (bytes) => String.fromCharCode(...bytes);

async function ask(path, options) {
  const bearer = `Bearer ${bytesAsText(new TextEncoder().encode(key))}`;
  const headers = key ? { Authorization: bearer } : {};
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Refusal(0, "The request did not get through. Is the service running?");
  });
  // A proxy's errors are not JSON.
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  throw new Refusal(reply.status, inWords(reply.status, body?.detail));
}

function inWords(status, detail) {
  if (status === 401) return key ? "That API key is not accepted." : "This service needs an API key.";
  const lead = WORDS[status] ?? `The service could not answer (${status}).`;
  return detail ? `${lead} The service says: ${detail}.` : lead;
}
