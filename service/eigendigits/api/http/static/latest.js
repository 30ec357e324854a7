// Runs one task at a time. A new one calls off the last, whose reply is then never shown.
//
// A task that outlasts the patience is reported as a failure, but goes on and may yet be shown.
export class Latest {
  #running = null;
  #timer;
  #fail;
  #patience;

  constructor(fail, patienceMs = 3000) {
    this.#fail = fail;
    this.#patience = patienceMs;
  }

  get busy() {
    return this.#running !== null;
  }

  cancel() {
    clearTimeout(this.#timer);
    this.#running?.abort();
    this.#running = null;
  }

  // Starts the wait anew, for a task that has shown that it is getting on.
  extend() {
    clearTimeout(this.#timer);
    const slow = { slow: true, message: "The service has not answered yet. Still waiting…" };
    this.#timer = setTimeout(this.#fail, this.#patience, slow);
  }

  async run(task, show) {
    this.cancel();
    const { signal } = (this.#running = new AbortController());
    this.extend();
    const outcome = await task(signal).then(
      (result) => () => show(result),
      (error) => () => this.#fail(error),
    );
    if (signal.aborted) return;
    this.cancel();
    outcome();
  }
}
