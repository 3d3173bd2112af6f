// Asks the server for the report of the scope, and for a newer one while the logs grow.

/** The milliseconds between two refreshes. */
const REFRESH = 10_000;
/** A server answers within seconds, if only to say that it is still reading. */
const SILENCE = 30_000;
/** A time that ended this long before the reading will get no more records. */
const SETTLED = 120_000;
const STILL_READING = 202;

/** The server answered, and its message says what is wrong. */
class ServerError extends Error {}

/** The request under way. @type {{query: string, controller: AbortController} | null} */
let asking = null;
/** Why the last request failed, if it did. */
let failure = "";
/** When the logs were read, by this browser's clock, which may differ from the server's. */
let readAt = Date.now();
let endedAt = Date.now();

/** Whether the report of another scope is on its way. */
const isAsking = () => asking !== null && !failure && (!hasReport() || !holdsScope());

/** @param {string} text */
const showProgress = (text) => update(part("progress"), text);

/**
 * An answer may have taken long, or been made for an earlier request.
 * @param {Data} answer @param {Response} response
 */
const ageOf = (answer, response) =>
  Math.max(Date.parse(response.headers.get("date") ?? "") - Date.parse(answer.live_at ?? ""), 0) || 0;

/** @param {string} query @param {AbortSignal} signal @returns {Promise<{answer: Data, age: number}>} */
async function fetchData(query, signal) {
  // `fetch` refuses an address with a password in it, which a relative one would inherit.
  const address = new URL(`data?${query}`, location.origin + location.pathname);
  for (;;) {
    const response = await fetch(address, { signal: AbortSignal.any([signal, AbortSignal.timeout(SILENCE)]) });
    if (!response.ok) throw new ServerError(await response.text());
    const answer = await response.json();
    if (response.status !== STILL_READING) return { answer, age: ageOf(answer, response) };
    showProgress(`Reading the logs: ${number(Math.round(answer.bytes_read / 1e6))} MB so far…`);
  }
}

async function ask() {
  asking?.controller.abort();
  const own = { query: scopeQuery(view), controller: new AbortController() };
  asking = own;
  if (isAsking()) showProgress("Reading the logs…");
  try {
    const { answer, age } = await fetchData(own.query, own.controller.signal);
    own.controller.signal.throwIfAborted();
    hold(answer);
    // The browser's own "Save page" copies this element.
    update(part("data"), asEmbedded(answer));
    failure = "";
    readAt = Date.now() - age;
  } catch (error) {
    if (own.controller.signal.aborted) return;
    failure = error instanceof ServerError ? error.message : "The exporter does not answer";
  }
  asking = null;
  endedAt = Date.now();
  showProgress("");
  paint();
}

function askIfScopeChanged() {
  if (asking ? asking.query !== scopeQuery(view) : !hasReport() || !holdsScope()) ask();
}

function mayHaveChanged() {
  const end = Number(view.to) || (hasReport() && chosenIncident()?.to);
  const isSettled = end && end < Date.parse(data.live_at ?? "") - SETTLED;
  return isLive && !view.paused && !isSettled;
}

function refreshIfDue() {
  const isDue = Date.now() - endedAt >= REFRESH && (failure || mayHaveChanged());
  const isBusy = asking || gestureTimer || pointers.size > 0;
  if (isDue && !isBusy && !document.hidden) ask();
}

function paintAge() {
  if (!hasReport() || !data.live_at) return;
  const age = (Date.now() - readAt) / 1000;
  const end = loggedSpan(view.server)?.to;
  const quiet = end && Math.max(Date.parse(data.live_at) - end, 0) / 1000 + age;
  const ago = (/** @type {number} */ seconds) => (seconds < 200 ? `${Math.floor(seconds)} s` : duration(seconds));
  update(part("age"), `Read ${ago(age)} ago${quiet === undefined ? "" : `; the last record is ${ago(quiet)} old`}`);
}

function listenToServer() {
  viewListeners.unshift(askIfScopeChanged);
  setInterval(() => {
    paintAge();
    refreshIfDue();
  }, 1000);
}
