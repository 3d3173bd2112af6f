// Joins the controls to the view, and starts the page.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (view.theme ? view.theme === "dark" : prefersDark.matches);

/** What each button does, by its `data-action`. @type {Record<string, (source: HTMLElement) => void>} */
const ACTIONS = {
  zoomIn: () => zoom(0.5),
  zoomOut: () => zoom(2),
  zoomAll: () => show(wholeTime()),
  earlier: () => pan(-0.25),
  later: () => pan(0.25),
  search: () => part("search").focus(),
  skip: () => reveal("timeline"),
  skipTable,
  close: closeDetail,
  more: showMoreRows,
  copy: copyTraceId,
  theme: () => amend({ theme: isDark() ? "light" : "dark" }),
  refresh: ask,
  save,
};

/** @type {Record<string, string>} */
const KEYS = {
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  0: "zoomAll",
  ArrowLeft: "earlier",
  ArrowRight: "later",
  "/": "search",
  Escape: "close",
};

function paint() {
  document.documentElement.classList.toggle("dark", isDark());
  part("live").hidden = !isLive;
  part("save").hidden = !isServed;
  part("main").hidden = !hasReport();
  part("last").hidden = !hasReport();
  part("main").ariaBusy = String(isAsking());
  control("paused", HTMLInputElement).checked = view.paused !== "";
  if (!hasReport()) return paintNotices();
  if (!gestureTimer) span = chosenSpan();
  part("explorer").hidden = !(isServed ? loggedSpan("") : data.report.period);
  keepingFocus(() => {
    paintTitle();
    paintAge();
    paintScope();
    paintNotices();
    paintIncidents();
    paintFindings();
    paintKinds();
    paintTimeline();
    paintStall();
    paintList();
    paintDetail();
    paintTables();
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isCommand = event.ctrlKey || event.metaKey;
  if (isServed && isCommand && event.key === "s") {
    event.preventDefault();
    save();
  }
  const isTyping = event.target instanceof Element && event.target.matches("#search, select");
  // Arrows scroll a table that is wider than its box.
  const isScrolling =
    event.key.startsWith("Arrow") && event.target instanceof Element && event.target.closest(".scroll");
  const action = KEYS[event.key];
  if (!action || !hasReport() || isTyping || isScrolling || isCommand || event.altKey) return;
  event.preventDefault();
  ACTIONS[action](document.body);
}

/** @param {string} id @param {(input: HTMLInputElement) => void} act It also gets selects, for their value. */
function onInput(id, act) {
  part(id).addEventListener("input", (event) => act(/** @type {HTMLInputElement} */ (event.target)));
}

function listenToControls() {
  onInput("last", ({ value }) => show({ ...ANY_TIME, last: value, incident: "" }));
  onInput("server", ({ value }) => show({ server: value, stall: "", selected: "" }));
  onInput("event-kind", ({ value }) => show({ events: value, about: "" }));
  onInput("kinds", (box) => showKind(box.value, box.checked));
  onInput("order", ({ value }) => amend({ order: value }));
  onInput("search", ({ value }) => amend({ search: value }));
  onInput("paused", (box) => amend({ paused: box.checked ? "on" : "" }));
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.action) ACTIONS[target.dataset.action](target);
  });
  prefersDark.addEventListener("change", paint);
  addEventListener("resize", () => {
    if (hasReport()) paintTimeline();
  });
}

if (hasReport()) hold(data);
viewListeners.push(endGesture, paint);
if (isServed) listenToServer();
listenToAddress();
listenToControls();
listenToPointer();
listenToList();
if (!location.hash && data.saved_address) history.replaceState(null, "", data.saved_address);
adopt(location.hash);
