// What the reader has opened: a stall, a request with its steps, or an event.

/** Fields of a step that say what it waited for. */
const TELLING_FIELDS = ["webhook", "key"];

/** What is open stays so, even once a live page has moved past it. @type {Item | EventItem | undefined} */
let opened;
let openedServer = "";
/** The trace id on the clipboard. */
let copiedId = "";

/** @param {string} id */
function traceId(id) {
  const copy = button(id === copiedId ? "Copied" : "Copy", "copy");
  copy.dataset.id = id;
  const parts = [make("code", "trace-id", id), copy];
  if (data.jaeger_url) {
    const jaeger = make("a", "", "Open in Jaeger");
    jaeger.href = `${data.jaeger_url}/trace/${id}`;
    jaeger.target = "_blank";
    jaeger.rel = "noreferrer";
    parts.push(jaeger);
  }
  return make("span", "tools wide-gaps", ...parts);
}

/** @param {HTMLElement} source The button beside the id. */
async function copyTraceId(source) {
  const id = source.dataset.id ?? "";
  try {
    await navigator.clipboard.writeText(id);
  } catch {
    // A page on plain HTTP has no clipboard, unless it is on loopback.
    getSelection()?.selectAllChildren(source.previousElementSibling ?? source);
    if (!document.execCommand("copy")) return;
  }
  copiedId = id;
  paint();
}

/** @param {string} title @param {Child[]} tools */
const cardHeading = (title, ...tools) =>
  make("div", "tools spread", make("h3", "", title), make("span", "tools wide-gaps", ...tools));

/** @param {NameScope} key @param {string[]} names */
const scopeLinks = (key, names) => withCommas(names.filter(Boolean).map((name) => scopeLink(key, name)));

function paintStall() {
  const stall = chosenStall();
  part("stall").hidden = !stall;
  if (!stall) return update(part("stall"));
  const title = `Stall of ${duration(stall.seconds)} at ${fineClock(stall.from)}`;
  const elections =
    stall.leader_elections > 0 ? `, ${number(stall.leader_elections)} of them for leader elections` : "";
  update(
    part("stall"),
    cardHeading(title, link("Show all requests of this time", { stall: "" }, "lists")),
    definitions([
      ["held", `${counted(stall.requests, "request")}${elections}`],
      ["waiting for", stall.cause === "storage" ? "storage" : "something that the log does not show"],
      ["clients", scopeLinks("client", stall.clients)],
      ["apiserver", data.logs.length > 1 ? scopeLink("server", serverName(stall)) : null],
      ["trace id", traceId(stall.trace_id)],
    ]),
  );
}

/** @param {Step} step @param {Item} item */
function stepBar(step, item) {
  const bar = make("span", step.cause ?? "");
  bar.style.left = `min(${(100 * step.offset_seconds) / item.seconds}%, 100% - 2px)`;
  bar.style.width = `${(100 * step.seconds) / item.seconds}%`;
  return bar;
}

/** @param {Step} step @param {Item} item */
function stepRow(step, item) {
  const about = TELLING_FIELDS.flatMap((key) => step.fields[key] ?? []).join(" ");
  const error = step.error ? make("small", "critical", step.error) : null;
  const name = make("div", "", step.name, about ? make("small", "", about) : null, error);
  name.style.paddingLeft = `${Math.min(Math.max(step.depth, 1), 8) * 14}px`;
  name.title = Object.entries(step.fields)
    .map(([key, value]) => `${key}: ${value}`)
    .join("\n");
  return [name, make("div", "track", stepBar(step, item)), make("div", "number", duration(step.seconds))];
}

/** The whole request, with each wait at its own time. @param {Item} item */
function summaryBar(item) {
  const waits = item.steps.filter((step) => step.cause);
  // Where no step shows when the main cause took its time, the rest of the bar has its colour.
  const rest = make("span", waits.some((step) => step.cause === item.cause) ? "other" : item.kind);
  rest.style.width = "100%";
  return make("div", "track summary", rest, ...waits.map((step) => stepBar(step, item)));
}

/** @param {Item} item */
function waterfall(item) {
  const root = [make("b", "", item.name), summaryBar(item), make("b", "number", duration(item.seconds))];
  return make("div", "waterfall", ...root, ...item.steps.flatMap((step) => stepRow(step, item)));
}

/** @param {Item} item */
function relatedLinks(item) {
  if (!held.items.includes(item)) return [];
  const stall = item.stall === null ? null : held.stalls[item.stall];
  const text = stall && `Held by a stall of ${duration(stall.seconds)}, one of ${counted(stall.requests, "request")}`;
  // Up to 1.25 a request's calls to storage and webhooks are traces of their own.
  const isInside = (/** @type {Item} */ other) =>
    other.kind === "background" && other.server === item.server && other.from >= item.from && other.to <= item.to + 2;
  const others = { ...NO_FILTERS, ...around(item), hidden: "none", selected: item.key };
  return [
    stall && link(text, { ...openStall(stall), selected: item.key }, "stall"),
    item.cause && held.items.some(isInside) ? link("Show other traces of that time", others, "lists") : null,
  ];
}

/** @param {Item | EventItem} row @returns {[string, Child | Child[]][]} */
const commonFacts = (row) => [
  ["trace id", row.trace_id && traceId(row.trace_id)],
  ["narrow to", withCommas(narrowingLinks(row))],
  ["apiserver", data.logs.length > 1 && openedServer ? scopeLink("server", openedServer) : null],
  ["log", "log" in row ? row.log : null],
];

/** @param {Names} row */
function narrowingLinks(row) {
  /** @type {(key: NameScope, names: string[]) => Child[]} */
  const linksOf = (key, names) =>
    names.filter((name) => name && name !== "other").map((name) => make("span", "", `${key} `, scopeLink(key, name)));
  return [
    ...linksOf("client", row.clients),
    ...linksOf("resource", [row.resource]),
    ...linksOf("webhook", row.webhooks),
  ];
}

/** @param {Item} item */
function requestDetail(item) {
  const seconds = item.seconds_by_cause;
  const causes = CAUSES.flatMap((cause) =>
    seconds && seconds[cause] >= 0.001 ? make("span", `dot ${cause}`, `${cause} ${duration(seconds[cause])}`) : [],
  );
  const remarks = sentences(
    item.source !== "trace" && `This is from the ${item.source} record, which has no steps.`,
    item.is_cut && "The end of this trace is missing from the log.",
    item.steps_left_out > 0 && `Its shortest ${counted(item.steps_left_out, "step")} are left out.`,
  );
  const title = `${item.name}${item.client && ` from ${item.client}`} at ${fineClock(item.from)}`;
  const own = { path: item.path, status: String(item.code ?? ""), ...item.fields };
  return [
    cardHeading(title, button("Close", "close")),
    make("p", "tools wide-gaps note", ...causes, ...relatedLinks(item), remarks),
    waterfall(item),
    definitions([...commonFacts(item), ...Object.entries(own)]),
  ];
}

/** @param {EventItem} event */
const eventDetail = (event) => [
  cardHeading(`${eventTitle(event)} at ${fineClock(event.to)}`, button("Close", "close")),
  event.text ? make("pre", "", event.text) : null,
  definitions([["reason", words(event.reason ?? "")], ...commonFacts(event), ...Object.entries(event.fields)]),
];

function paintDetail() {
  const current = [...held.items, ...held.events].find(({ key }) => key === view.selected);
  if (current) openedServer = serverName(current);
  if (current || opened?.key !== view.selected) opened = current;
  part("detail").hidden = !opened;
  if (!opened) update(part("detail"));
  else update(part("detail"), ...("steps" in opened ? requestDetail(opened) : eventDetail(opened)));
}

const revealDetail = () => part("detail").scrollIntoView({ block: "nearest" });

function closeDetail() {
  const hadFocus = part("detail").contains(document.activeElement);
  const row = rowElements().find((own) => own.dataset.key === view.selected);
  amend({ selected: "" });
  if (hadFocus) (row ?? part("lists")).focus();
}
