// Which of the scope's requests and events pass the search and the lists' other filters.

const WORK_KINDS = [...CAUSES, "untraced", "background"];

/** @param {string} shown */
const allKindsBut = (shown) => WORK_KINDS.filter((kind) => kind !== shown).join();

/** Traces of other work are shown unasked only where no request is. */
const hiddenKinds = () => (view.hidden || (data.report.requests.length > 0 ? "background" : "")).split(",");

/** @param {string} kind */
const isShownKind = (kind) => !hiddenKinds().includes(kind);

/** @param {string} kind @param {boolean} isShown */
function showKind(kind, isShown) {
  const hidden = WORK_KINDS.filter((own) => (own === kind ? !isShown : !isShownKind(own)));
  show({ hidden: hidden.join() || "none" });
}

/** @template {Item | EventItem} Row @param {Row[]} rows */
function found(rows) {
  const terms = view.search.toLowerCase().split(/\s+/);
  return rows.filter((row) => isInScope(row) && terms.every((term) => row.words.includes(term)));
}

/** Whatever their time, and by time. */
const matchingItems = () => found(held.items).filter((item) => isShownKind(item.kind));

/** Passes the requests that the chosen stall held, or all if none is chosen. */
function stallFilter() {
  const index = held.stalls.findIndex((stall) => stall.trace_id === view.stall);
  return (/** @type {Item} */ item) => index < 0 || item.stall === index;
}

/** The kinds of event to list, with commas between, or empty for all. */
const chosenKinds = () => (view.events === "all" || view.events === "none" ? "" : view.events);

const chosenFacets = () => [...new URLSearchParams(view.about)];

/** A count of events that are not held knows only some of their facets. @param {{facets: Facets}} row */
const hasChosenFacets = ({ facets }) =>
  chosenFacets().every(([key, value]) => !Object.hasOwn(facets, key) || facets[key]?.includes(value));

/** Noise is listed only when it is asked or searched for. @param {{kind: string, facets: Facets}} row */
function isListedKind(row) {
  const { kind } = row;
  if (view.about && !hasChosenFacets(row)) return false;
  if (chosenKinds()) return chosenKinds().split(",").includes(kind);
  return kind !== "harmless" || view.search !== "";
}

/** Whatever their time, and by time. */
const matchingEvents = () => found(held.events).filter(isListedKind);

/** The requests of a stall are listed even where the axis shows only a part of it. */
function listedItems() {
  const items = chosenStall() ? matchingItems().filter(stallFilter()) : matchingItems().filter(isInView);
  return view.order === "time" ? items : items.sort((one, other) => other.seconds - one.seconds);
}

/** On a live page the newest come first. */
function listedEvents() {
  const events = matchingEvents().filter(isInView);
  return data.is_live ? events.reverse() : events;
}

/** A search shows whichever list has its matches, and so does a scope unless a list was asked for. */
function showsEvents() {
  const hasItems = listedItems().length > 0;
  const hasEvents = listedEvents().length > 0;
  const isFree = view.search || (!view.events && !view.hidden && !view.stall);
  return isFree && hasItems !== hasEvents ? hasEvents : view.events !== "" && view.events !== "none";
}

/** @returns {(Item | EventItem)[]} */
const listedRows = () => (showsEvents() ? listedEvents() : listedItems());
