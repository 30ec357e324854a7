// Talks to the service. Every address is relative, so that the page works under a path prefix.

const LARGEST_INLINE = 24_000; // bytes; a shell limits the length of a command

const WORDS = {
  400: "That file is damaged or locked.",
  413: "That is too large.",
  415: "That is not a picture that can be read.",
  422: "That was not accepted.",
  502: "The service cannot be reached.",
  503: "The service is busy. Try again in a moment.",
  504: "The service took too long.",
};

let key = "";

export class Refusal extends Error {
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

export function reconstruct(image, model, components, signal) {
  const path = address("reconstruct", { model, components, normalize: "never" });
  return ask(path, { method: "POST", body: JSON.stringify({ image }), signal });
}

// Sends one file, or an array of them as a batch; and any other parts, by name.
export async function send(route, options, files, signal, parts = {}) {
  const body = new FormData();
  for (const [name, part] of Object.entries(parts)) body.append(name, part);
  for (const file of [files].flat()) {
    // Left to fetch, a file that cannot be opened would look like a service that is down.
    await (file.size ? file.slice(0, 1) : file).arrayBuffer().catch(() => {
      throw new Refusal(400, `${file.name} cannot be opened. If it is a folder, drop the files in it.`);
    });
    body.append(Array.isArray(files) ? "files" : "file", file);
  }
  return ask(address(route, options), { method: "POST", body, signal });
}

// The same from a shell. It names a variable in the key's place, because people share such lines.
export async function curlLine(route, options, files) {
  const words = ["curl", quote(new URL(address(route, options), document.baseURI).href)];
  if (key) words.push('-H "Authorization: Bearer $EIGENDIGITS_API_KEY"');
  const named = Array.isArray(files) || files.size > LARGEST_INLINE ? [files].flat() : [];
  if (Array.isArray(files)) {
    for (const { name } of files) words.push("-F", quote(`files=@"./${name.replace(/["\\]/g, "\\$&")}"`));
  } else if (named.length) {
    words.push("--data-binary", quote(`@./${files.name}`));
  } else {
    const image = btoa(bytesAsText(new Uint8Array(await files.arrayBuffer())));
    words.push("--data", quote(JSON.stringify({ image })));
  }
  return { text: words.join(" "), needsKey: Boolean(key), files: named };
}

export function refusal(status, detail) {
  if (status === 401) {
    return new Refusal(401, key ? "That API key is not accepted." : "This service needs an API key.");
  }
  const lead = WORDS[status] ?? `The service could not answer (${status}).`;
  return new Refusal(status, detail ? `${lead} The service says: ${detail}.` : lead);
}

const address = (route, options) =>
  `${route}?${new URLSearchParams(Object.entries(options).filter(([, value]) => value))}`;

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
  throw refusal(reply.status, body?.detail);
}
