// The list of the scope's requests, or of its events.

const LIST_ROWS = 100;

let shownRowCount = LIST_ROWS;

/** @param {EventItem} event */
const eventName = (event) =>
  ["problem", "exit", "harmless", "member"].includes(event.kind) ? words(event.name) : event.name;

/** @param {EventItem} event */
const eventTitle = (event) => [eventKind(event.kind).noun, eventName(event)].filter(Boolean).join(": ");

/** @param {EventItem} event */
function eventColor({ kind, name }) {
  const isRoutine = kind === "member" ? ROUTINE_MEMBER_EVENTS.includes(name) : kind === "exit" && name === "stopped";
  return isRoutine ? "notice" : eventKind(kind).color;
}

/** @param {Item | EventItem} row */
const logOf = (row) => ("log" in row && row.log) || serverName(row);

/** @param {string} header @param {(Item | EventItem)[]} rows @returns {Column<Item | EventItem>[]} */
const logColumn = (header, rows) =>
  showsSeveralServers() || rows.some(({ server }) => server === NO_SERVER) ? [[header, "", logOf]] : [];

/** @param {Item[]} items */
function requestsTable(items) {
  /** @type {Column<Item>[]} */
  const status = items.some((item) => item.code) ? [["Code", "number", (item) => String(item.code ?? "")]] : [];
  /** @type {Column<Item>[]} */
  const stall = items.some((item) => item.stall !== null)
    ? [["Stall", "", (item) => (item.stall === null ? "" : make("span", "dot critical", "held"))]]
    : [];
  return table(
    [
      ["Began", "", (item) => fineClock(item.from)],
      ["Took", "number", (item) => duration(item.seconds)],
      ["Request", "", (item) => item.name],
      ["Client", "text", (item) => item.client],
      ["Cause", "", (item) => make("span", `dot ${item.kind}`, workKindName(item.kind))],
      ...stall,
      ...status,
      ["Path", "text", (item) => item.path],
      ...logColumn("Apiserver", items),
    ],
    items,
  );
}

/** @param {EventItem[]} events */
const eventsTable = (events) =>
  table(
    [
      ["Time", "", (event) => fineClock(event.to)],
      ["Event", "", (event) => make("span", `dot ${eventColor(event)}`, eventKind(event.kind).noun)],
      ["Of", "", eventName],
      ["Reason", "", (event) => words(event.reason ?? "")],
      ["Text", "text", (event) => event.text],
      ...logColumn("Log", events),
    ],
    events,
  );

/** @param {number} count @param {string} noun @param {number} outside How many are held and not on the axis. */
const countSentence = (count, noun, outside) =>
  `${counted(count, noun)}${outside > 0 && !isServed ? `, and ${number(outside)} more at other times` : ""}.`;

const remedy = () => (isServed ? "A narrower scope lists the rest." : "");

/** @param {number} count */
function requestsCaption(count) {
  const { requests, left_out: leftOut } = data.report;
  const stall = chosenStall();
  if (stall) {
    const isPartial = count < stall.requests && !isAsking();
    return `${counted(count, "request")}${isPartial ? ` of the ${number(stall.requests)}` : ""} that the stall held.`;
  }
  if (held.items.length === 0) return "No trace in this scope, and no record of a slow or failed request.";
  const outside = matchingItems().length - count;
  const traced = requests.filter((work) => work.cause).length;
  const all = traced + leftOut.traced_requests;
  return sentences(
    countSentence(count, "slow or failed request", outside),
    all > traced && `The page holds ${number(traced)} of ${number(all)} slow ones; totals count them all.`,
    leftOut.logged_requests && "Of those in the request log, the page holds only the longest.",
    (all > traced || leftOut.logged_requests) && remedy(),
  );
}

/** @param {number} count */
function eventsCaption(count) {
  const outside = matchingEvents().length - count;
  const leftOut = held.leftOut.filter((row) => isOfServer(row) && isListedKind(row));
  const facets = chosenFacets().flatMap(([key, value]) => (value ? `${key} ${value}` : []));
  return sentences(
    countSentence(count, "event", outside),
    facets.length > 0 && `Only those with ${facets.join(", ")}.`,
    leftOut.length > 0 && `Of the listed kinds, ${sumOfCounts(leftOut)} more are counted, but not held. ${remedy()}`,
  );
}

/** @param {string} text @param {boolean} isCurrent @param {Changes} changes */
function tab(text, isCurrent, changes) {
  const anchor = link(text, { selected: "", about: "", ...changes });
  anchor.ariaCurrent = String(isCurrent);
  anchor.dataset.key = text.split(" ")[0];
  return anchor;
}

function paintEventKinds() {
  const kinds = new Set(held.events.filter(isInScope).map((event) => event.kind));
  if (chosenKinds()) kinds.add(chosenKinds());
  const nouns = (/** @type {string} */ list) => list.split(",").map((kind) => eventKind(kind).noun);
  const options = [...kinds].sort().map((kind) => [kind, nouns(kind).join(" or ")]);
  updateSelect("event-kind", [["all", "All but noise"], ...options], chosenKinds() || "all");
}

/** @param {HTMLTableElement} list @param {(Item | EventItem)[]} rows */
function markRows(list, rows) {
  const current = rows.findIndex((row) => row.key === view.selected);
  for (const [index, element] of [...list.tBodies[0].rows].entries()) {
    element.dataset.key = rows[index].key;
    element.ariaCurrent = String(index === current);
    element.tabIndex = index === Math.max(current, 0) ? 0 : -1;
  }
}

function paintList() {
  const items = listedItems();
  const events = listedEvents();
  const isEvents = showsEvents();
  update(
    part("tabs"),
    tab(`Requests ${number(items.length)}`, !isEvents, { events: items.length > 0 ? "" : "none" }),
    tab(`Events ${number(events.length)}`, isEvents, { events: "all" }),
  );
  const search = control("search", HTMLInputElement);
  if (search.value !== view.search) search.value = view.search;
  control("order", HTMLSelectElement).value = view.order === "time" ? "time" : "";
  part("order").hidden = isEvents;
  part("event-kind").hidden = !isEvents;
  paintEventKinds();

  const rows = isEvents ? events : items;
  const shown = Math.max(shownRowCount, rows.findIndex((row) => row.key === view.selected) + 1);
  const list = isEvents ? eventsTable(events.slice(0, shown)) : requestsTable(items.slice(0, shown));
  markRows(list, rows);
  update(part("list"), rows.length > 0 ? list : null, rows.length > shown ? button("Show more", "more") : null);
  const caption = isEvents ? eventsCaption(events.length) : requestsCaption(items.length);
  update(part("count"), sentences(caption, rows.length > 0 && "Choose one to open it."));
}

const rowElements = () => [...(part("list").querySelector("tbody")?.rows ?? [])];

function showMoreRows() {
  const first = rowElements().length;
  shownRowCount = first + LIST_ROWS;
  paintList();
  rowElements()[first]?.focus();
}

/** @param {number} index */
function selectRow(index) {
  const rows = rowElements();
  const row = rows[Math.min(Math.max(index, 0), rows.length - 1)];
  amend({ selected: row.dataset.key });
  row.focus();
  revealDetail();
}

function listenToList() {
  const indexOf = (/** @type {Event} */ { target }) =>
    rowElements().findIndex((row) => target instanceof Node && row.contains(target));
  part("list").addEventListener("click", (event) => {
    if (indexOf(event) >= 0) selectRow(indexOf(event));
  });
  part("list").addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
    if (move === undefined || indexOf(event) < 0) return;
    event.preventDefault();
    selectRow(indexOf(event) + move);
  });
}
