// Pointers on the timeline: tips, clicks, and dragging or pinching to zoom.

/** A press that moves less than this is a click. */
const DRAG = 5;
/** How far from a mark a finger may land. A mouse must be closer. */
const FINGER_REACH = 10;

/** Where each pointer that is down has got to. @type {Map<number, {x: number, y: number}>} */
const pointers = new Map();
/** Where a lone pointer went down. @type {number | null} */
let pressedAt = null;

/** @param {PointerEvent} event */
function targetAt({ offsetX, offsetY, pointerType }) {
  const within = (/** @type {number} */ reach) =>
    targets.findLast(
      ({ box: { x, y, width, height } }) =>
        offsetX >= x - reach && offsetX <= x + width + reach && offsetY >= y && offsetY <= y + height + 1,
    );
  return within(2) ?? (pointerType === "touch" ? within(FINGER_REACH) : undefined);
}

/** @param {PointerEvent} event */
function showTip(event) {
  const tip = part("tip");
  const target = targetAt(event);
  tip.hidden = !target;
  tip.textContent = target?.tip() ?? "";
  tip.style.left = `${Math.max(Math.min(event.offsetX + 12, canvas.clientWidth - tip.offsetWidth), 0)}px`;
  tip.style.top = `${event.offsetY + 16}px`;
  canvas.style.cursor = target?.act ? "pointer" : "";
}

/** @param {PointerEvent} event */
function draggedOver({ offsetX }) {
  if (pressedAt === null || Math.abs(offsetX - pressedAt) < DRAG) return null;
  const onPlot = (/** @type {number} */ x) => Math.min(Math.max(x, GUTTER), GUTTER + plotWidth);
  return { left: onPlot(Math.min(pressedAt, offsetX)), right: onPlot(Math.max(pressedAt, offsetX)) };
}

function pinchOf() {
  const [one, other] = pointers.values();
  return { middle: (one.x + other.x) / 2, distance: Math.max(Math.hypot(one.x - other.x, one.y - other.y), DRAG) };
}

/** @param {PointerEvent} event */
const trackPointer = (event) => pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });

/** @param {PointerEvent} event */
function onPress(event) {
  if (event.button !== 0) return;
  trackPointer(event);
  canvas.setPointerCapture(event.pointerId);
  pressedAt = pointers.size === 1 ? event.offsetX : null;
  part("brush").hidden = true;
}

/** @param {PointerEvent} event */
function onMove(event) {
  if (pointers.size === 2 && pointers.has(event.pointerId)) {
    const before = pinchOf();
    trackPointer(event);
    zoom(before.distance / pinchOf().distance, timeAt(before.middle));
    return;
  }
  if (pointers.has(event.pointerId)) trackPointer(event);
  const edges = draggedOver(event);
  part("brush").hidden = !edges;
  if (!edges) return showTip(event);
  part("tip").hidden = true;
  Object.assign(part("brush").style, { left: `${edges.left}px`, width: `${edges.right - edges.left}px` });
}

/** @param {PointerEvent} event */
function onRelease(event) {
  const edges = draggedOver(event);
  const isClick = !edges && pressedAt !== null;
  letGo(event);
  if (isClick) targetAt(event)?.act?.();
  else if (edges && edges.left < edges.right) moveAxis({ from: timeAt(edges.left), to: timeAt(edges.right) });
}

/** @param {PointerEvent} event */
function letGo(event) {
  pointers.delete(event.pointerId);
  pressedAt = null;
  part("brush").hidden = true;
  part("tip").hidden = true;
}

/** A pinch on a touchpad arrives as a wheel with Ctrl. A plain wheel is left to scroll. @param {WheelEvent} event */
function onWheel(event) {
  if (event.ctrlKey || event.metaKey)
    zoom(Math.exp(Math.max(Math.min(event.deltaY / 100, 0.4), -0.4)), timeAt(event.offsetX));
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / plotWidth);
  else return;
  event.preventDefault();
}

function listenToPointer() {
  canvas.addEventListener("pointerdown", onPress);
  canvas.addEventListener("pointermove", onMove);
  canvas.addEventListener("pointerup", onRelease);
  canvas.addEventListener("pointercancel", letGo);
  canvas.addEventListener("pointerleave", letGo);
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
