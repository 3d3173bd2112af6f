// Builds elements. Text becomes text nodes and never markup; the page's policy forbids any other way.

/** @typedef {Node | string | null} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== null));
  return element;
}

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
function control(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/** @param {string} id */
const part = (id) => control(id, HTMLElement);

/**
 * Gives an element these children, changing only what differs. So a refresh disturbs neither the
 * focus nor a selection nor a scroll position. Elements may be reused, and must have no listeners.
 * @param {Element} parent @param {Child[]} children
 */
function update(parent, ...children) {
  const wanted = children.flatMap((child) => (typeof child === "string" ? new Text(child) : (child ?? [])));
  const present = [...parent.childNodes];
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) updateElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  }
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/** @param {HTMLElement} old @param {HTMLElement} wanted */
function updateElement(old, wanted) {
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === old.getAttribute(name) || name === "open") continue;
    // The policy refuses a style attribute, but not the same style as an object.
    if (name === "style") old.style.cssText = wanted.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLInputElement && wanted instanceof HTMLInputElement) old.checked = wanted.checked;
  update(old, ...wanted.childNodes);
}

/**
 * What has the focus keeps it, and keeps its place on the screen, wherever painting moves it.
 * @param {() => void} paint
 */
function keepingFocus(paint) {
  const focused = document.activeElement;
  const key = focused?.getAttribute("data-key");
  const region = focused?.closest("[id]");
  const before = focused?.getBoundingClientRect();
  paint();
  if (focused?.isConnected && focused !== document.body && before && before.bottom > 0 && before.top < innerHeight) {
    const after = focused.getBoundingClientRect();
    if (after.height > 0) scrollBy(0, after.top - before.top);
  }
  if (!key || (focused?.isConnected && focused.getAttribute("data-key") === key)) return;
  const moved = region?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (moved instanceof HTMLElement) moved.focus({ preventScroll: true });
}

/** @param {string} id @param {string[][]} options A value and a label each. @param {string} value */
function updateSelect(id, options, value) {
  const select = control(id, HTMLSelectElement);
  update(select, ...options.map(([own, label]) => new Option(label, own)));
  if (select.value !== value) select.value = value;
}

/** @param {string} text @param {string} action One of `ACTIONS`. */
function button(text, action) {
  const element = make("button", "link", text);
  element.dataset.action = action;
  return element;
}

/** @param {Child[]} children @returns {Child[]} */
const withCommas = (children) => children.flatMap((child, index) => (index > 0 ? [", ", child] : [child]));

/** Sets commands and flags apart, so that a line does not break after a dash. @param {string} text */
const withCode = (text) =>
  text
    .split(/(`[^`]+`|(?<= )--?[a-z][\w=,.-]*\w)/)
    .map((piece, index) => (index % 2 ? make("code", "", piece.replaceAll("`", "")) : piece));

/** Leaves out the terms that have no value. @param {[string, Child | Child[]][]} entries */
function definitions(entries) {
  const known = entries.filter(([, value]) => [value].flat().some(Boolean));
  return make("dl", "", ...known.flatMap(([term, value]) => [make("dt", "", term), make("dd", "", ...[value].flat())]));
}

/**
 * A header, the class of its cells, and what a row shows there.
 * @template Row
 * @typedef {[string, "" | "number" | "text" | "prose", (row: Row) => Child]} Column
 */

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
function table(columns, rows) {
  const cellsOf = (/** @type {Row} */ row) =>
    columns.map(([, className, content]) => {
      const cell = make("td", className, content(row));
      if (className === "text") cell.title = cell.textContent;
      return cell;
    });
  const head = make("tr", "", ...columns.map(([header, className]) => make("th", className, header)));
  const body = make("tbody", "", ...rows.map((row) => make("tr", "", ...cellsOf(row))));
  return make("table", "", make("thead", "", head), body);
}
