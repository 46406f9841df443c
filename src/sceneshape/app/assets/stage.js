// A drawing that pans, zooms and reports clicks and drags, by mouse, touch or keyboard.

const CLICK_SLOP = 5; // screen pixels that a click may move
const DOUBLE_CLICK = 450; // milliseconds
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** A path through points. It breaks at a null. */
const polyline = (points) => points.map((point, i) => point ? `${points[i - 1] ? "L" : "M"}${point}` : "").join("");
const ring = (points) => polyline([...points, points[0]]);
const shape = ({ d, colour, style = "" }) => svg("path", { d, class: style, style: `color:${colour};stroke:${colour}` });
/** A line that shows on any photo. */
const stroke = (d, colour, style = "") =>
  svg("g", {}, svg("path", { d, class: `halo ${style.replace("tinted", "")}` }), shape({ d, colour, style }));
const dots = (points, colour) => stroke(points.map((point) => `M${point}h0`).join(""), colour, "dot");
const pinned = ([x, y], attributes, ...children) =>
  svg("g", { ...attributes, style: `transform:translate(${x}px,${y}px) scale(var(--px))` }, children);
const caption = (point, text) => pinned(point, {}, svg("text", { y: -10 }, text));
const crosshair = (point) => pinned(point, {}, stroke("M-14,0h9M5,0h9M0,-14v9M0,5v9", "#fff"));
const wheelFactor = (event) => Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -150, 150) / 400);
const boundsOf = (points) => [Math.min, Math.max].flatMap((end) => [0, 1].map((i) => end(...points.map((point) => point[i]))));

/** A building's number, with a question mark if it is doubtful. */
function tag(point, building) {
  const text = `${building.id}${building.doubt ? "?" : ""}`, width = 12 + 7 * text.length;
  return pinned(point, { class: "tag", "data-building": building.id },
    svg("rect", { x: -width / 2, y: -10, width, height: 20, rx: 10, fill: colourOf(building) }), svg("text", { y: 4 }, text));
}

const viewButtons = (element, buttons) => element.closest("figure").firstElementChild.append(
  ...buttons.map(([text, label, onclick]) => button(text, onclick, { title: label, "aria-label": label })));

/**
 * Tells clicks from drags and pinches. `owner` has `grab(event)`, which may return something to
 * drag, `slide(before, after, event)` for the pointers of any other drag, `hover` and `click`.
 */
function gestures(element, owner) {
  const pointers = new Map(), at = (event) => [event.clientX, event.clientY];
  let gesture = null, last = null;
  element.oncontextmenu = (event) => event.preventDefault();
  element.onpointerdown = (event) => {
    element.classList.remove("keyed");
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    gesture?.drag?.cancel();
    const plain = pointers.size === 1 && event.button === 0;
    gesture = plain ? { from: at(event), target: event.target, drag: !event.shiftKey && owner.grab?.(event) } : null;
  };
  element.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return owner.hover?.(at(event));
    if (gesture && !(gesture.moved ||= norm(minus(at(event), gesture.from)) >= CLICK_SLOP)) return;
    if (gesture?.drag) return gesture.drag.move(at(event));
    owner.slide([...pointers.values()], [...pointers.set(event.pointerId, at(event)).values()], event);
  };
  element.onpointerup = element.onpointercancel = (event) => {
    const { from, target, drag, moved } = gesture ?? {}, lifted = event.type === "pointerup";
    pointers.delete(event.pointerId);
    gesture = null;
    if (drag) lifted && moved ? drag.drop(at(event)) : drag.cancel();
    if (!from || !lifted || moved) return;
    const repeated = last && event.timeStamp - last.time < DOUBLE_CLICK && norm(minus(from, last.from)) < CLICK_SLOP;
    last = { time: event.timeStamp, from };
    owner.click(from, target, Boolean(repeated));
  };
}

const pinch = (before, after) => before.length === 2 ? norm(minus(...after)) / (norm(minus(...before)) || 1) : 1;

/**
 * `bounds` is the [x0, y0, x1, y1] that Fit shows. `placeAt(point, element)` says what is at a
 * point, for the tool. An element with a `drag` property is a handle: see handles.js.
 */
class Stage {
  constructor(element, bounds, placeAt) {
    Object.assign(this, { element, bounds, placeAt, framed: bounds });
    this.cursorLayer = element.appendChild(svg("g", { class: "cursor" }));
    gestures(element, this);
    element.onkeydown = (event) => this.key(event);
    element.onkeyup = (event) => event.key === "Tab" && this.moveCursor([0, 0]);
    element.onblur = () => this.carried && this.letGo();
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(wheelFactor(event), this.pointAt([event.clientX, event.clientY]));
    }, { passive: false });
    viewButtons(element, [
      ["−", "Zoom out", () => this.zoom(1 / 1.5)],
      ["+", "Zoom in", () => this.zoom(1.5)],
      ["Fit", "Show everything", () => this.frame(this.bounds)],
    ]);
    new ResizeObserver(() => this.draw()).observe(element);
  }

  /** A new group, above the earlier ones. */
  layer() {
    return this.element.insertBefore(svg("g"), this.cursorLayer);
  }

  frame(box) {
    this.framed = box;
    this.draw();
  }

  /** Brings points into sight, unless they are in it. */
  bring(points) {
    if (!points.length) return;
    const box = boundsOf(points), now = this.visible ?? this.framed, centre = middle([box.slice(0, 2), box.slice(2)]);
    if ([0, 1].every((i) => box[i] >= now[i] && box[i + 2] <= now[i + 2])) return;
    const half = [0, 1].map((i) => Math.max(this.framed[i + 2] - this.framed[i], 1.15 * (box[i + 2] - box[i])) / 2);
    this.frame([...minus(centre, half), ...plus(centre, half)]);
  }

  get centre() {
    return middle([this.framed.slice(0, 2), this.framed.slice(2)]);
  }

  zoom(factor, about = this.centre) {
    const share = (this.framed[2] - this.framed[0]) / (this.bounds[2] - this.bounds[0]);
    const shrink = clamp(share / factor, Math.min(share, 1 / 200), Math.max(share, 3)) / share;
    this.frame(this.framed.map((each, i) => about[i % 2] + (each - about[i % 2]) * shrink));
  }

  pan(step) {
    this.frame(this.framed.map((each, i) => each + step[i % 2]));
  }

  draw() {
    const { width, height } = this.element.getBoundingClientRect(), [x0, y0, x1, y1] = this.framed;
    if (!width || !height) return;
    this.px = Math.max((x1 - x0) / width, (y1 - y0) / height);
    const half = scaled([width, height], this.px / 2);
    this.visible = [...minus(this.centre, half), ...plus(this.centre, half)];
    this.element.setAttribute("viewBox", [...this.visible.slice(0, 2), ...scaled(half, 2)].join(" "));
    this.element.style.setProperty("--px", this.px);
    this.onView?.();
  }

  pointAt(client) {
    const { left, top } = this.element.getBoundingClientRect();
    return plus(this.visible.slice(0, 2), scaled(minus(client, [left, top]), this.px));
  }

  grab(event) {
    const drag = event.target.closest(".handle")?.drag?.(this.pointAt([event.clientX, event.clientY]));
    const at = (act) => (client) => act(this.pointAt(client));
    return drag && { move: at(drag.move), drop: at(drag.drop), cancel: drag.cancel };
  }

  slide(before, after) {
    this.pan(scaled(minus(middle(before), middle(after)), this.px));
    this.zoom(pinch(before, after), this.pointAt(middle(after)));
  }

  hover(client) {
    tool.hover?.(this.placeAt(this.pointAt(client)));
  }

  click(client, target, repeated) {
    const tagged = document.elementsFromPoint(...client).find((each) => each.closest(".tag")); // even under a handle
    if (tagged || !target.closest(".handle")) useTool(this.placeAt(this.pointAt(client), tagged), repeated);
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.moveCursor(scaled(ARROWS[event.key], event.shiftKey ? 1 : 10));
    else if (event.key in ZOOM_KEYS) this.zoom(ZOOM_KEYS[event.key], this.cursor);
    else if (event.key === "Enter" || event.key === " ") this.enter();
    else if (event.key === "Escape" && this.carried) this.letGo(), event.stopPropagation();
    else return;
    event.preventDefault();
  }

  /** Enter clicks at the cursor. On a handle it picks that up, and the next Enter puts it down. */
  enter() {
    this.moveCursor([0, 0]);
    if (this.carried) return this.letGo(this.cursor);
    const { left, top } = this.element.getBoundingClientRect();
    const client = plus([left, top], scaled(minus(this.cursor, this.visible), 1 / this.px));
    const target = document.elementFromPoint(...client);
    this.carried = target?.closest(".handle")?.drag?.(this.cursor);
    if (this.carried) prompt("Move it with the arrows, and press Enter.");
    else useTool(this.placeAt(this.cursor, target), false);
  }

  letGo(point) {
    const carried = this.carried;
    this.carried = null;
    point ? carried.drop(point) : carried.cancel();
  }

  moveCursor(step) {
    this.cursor = plus(this.cursor ?? this.centre, scaled(step, this.px));
    const margin = 12 * this.px;
    this.pan(this.cursor.map((each, i) => each - clamp(each, this.visible[i] + margin, this.visible[i + 2] - margin)));
    this.element.classList.add("keyed");
    fill(this.cursorLayer, crosshair(this.cursor));
    if (!this.carried) tool.hover?.(this.placeAt(this.cursor));
    else if (norm(step)) this.carried.move(this.cursor);
  }
}
