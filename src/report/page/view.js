// What the reader has chosen. It lives in the address, so links, reloads, Back and Forward all work.

/** Each value is empty unless it has been chosen. */
const BLANK_VIEW = {
  /** Milliseconds since 1970. Both or neither are set. */
  from: "",
  to: "",
  /** Without those: the seconds before the logs' end, or `all`. */
  last: "",
  server: "",
  incident: "",
  client: "",
  resource: "",
  webhook: "",
  /** The trace id of the stall whose requests are listed. */
  stall: "",
  /** Lists events in place of requests: `all`, or their kinds with commas between. `none` lists requests. */
  events: "",
  /** The facets that the listed events have, as a query string. */
  about: "",
  /** The kinds of request that are switched off, with commas between, or `none`. */
  hidden: "",
  search: "",
  order: "",
  selected: "",
  theme: "",
  paused: "",
};
/** @typedef {typeof BLANK_VIEW} View */
/** @typedef {Partial<View>} Changes */

const NAMED_SCOPES = /** @type {const} */ (["server", "incident", "client", "resource", "webhook"]);
const TIME_SCOPES = /** @type {const} */ (["from", "to", "last"]);
/** Undoes all that could hide something in the lists. */
const NO_FILTERS = { stall: "", events: "", about: "", hidden: "", search: "", selected: "" };
const ANY_TIME = { from: "", to: "", stall: "" };
/** The latest time that a `Date` of any zone can hold, with room to spare. */
const LATEST = 8e15;

let view = BLANK_VIEW;
/** Called after each change of the view. @type {(() => void)[]} */
const viewListeners = [];

/** @param {string} address @returns {View} */
function viewOf(address) {
  const parameters = new URLSearchParams(address.slice(1));
  const read = { ...BLANK_VIEW };
  for (const key of Object.keys(read)) Reflect.set(read, key, parameters.get(key) ?? "");
  const span = { from: Math.floor(Number(read.from)), to: Math.ceil(Number(read.to)) };
  const isSpan = read.from !== "" && span.from >= 0 && span.from < span.to && span.to < LATEST;
  Object.assign(read, isSpan ? during(span) : { from: "", to: "" });
  if (!/^(all|[1-9]\d{0,8})$/.test(read.last)) read.last = "";
  // A file cannot widen the scope that it was saved with.
  if (!isServed) for (const key of NAMED_SCOPES) read[key] = data.scope[key] ?? read[key];
  return read;
}

/** @param {Changes} changes */
function addressOf(changes) {
  const chosen = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(chosen)}`;
}

/** @param {Span} span */
const during = (span) => ({ from: String(Math.max(Math.floor(span.from), 0)), to: String(Math.ceil(span.to)) });

/** @param {string} address */
function adopt(address) {
  view = viewOf(address);
  for (const listen of viewListeners) listen();
}

/** Goes to another view, from which Back returns. @param {string} address */
function visit(address) {
  const isNew = address !== addressOf({});
  if (isNew) history.pushState(null, "", address);
  adopt(address);
}

/** @param {Changes} changes */
const show = (changes) => visit(addressOf(changes));

/** For small steps, such as a typed letter, that Back should pass over. @param {Changes} changes */
function amend(changes) {
  const address = addressOf(changes);
  adopt(address);
  try {
    history.replaceState(null, "", address);
  } catch {
    // Browsers limit how often the address may change. The next change brings it up to date.
  }
}

/**
 * A link to another view.
 * @param {Child} content @param {Changes} changes
 * @param {string} [target] The id of what answers it, which then gets the focus.
 */
function link(content, changes, target) {
  const anchor = make("a", "", content);
  anchor.href = addressOf(changes);
  anchor.dataset.key = anchor.textContent;
  if (target) anchor.dataset.target = target;
  return anchor;
}

/** @param {string} id */
function reveal(id) {
  part(id).focus({ preventScroll: true });
  part(id).scrollIntoView({ block: part(id).offsetHeight > innerHeight ? "start" : "nearest" });
}

function listenToAddress() {
  addEventListener("hashchange", () => adopt(location.hash));
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element ? event.target.closest("a[href^='#']") : null;
    if (!(anchor instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // Painting may reuse the element for another link.
    const target = anchor.dataset.target;
    visit(anchor.getAttribute("href") ?? "");
    if (target) reveal(target);
  });
}
