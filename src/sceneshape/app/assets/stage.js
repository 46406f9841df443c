// A drawing that pans, zooms and reports clicks, by mouse, touch or keyboard.

const CLICK_SLOP = 6; // screen pixels that a click may move
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

const polyline = (points) => `M${points.join("L")}`;
const shape = ({ d, colour, style = "" }) =>
  svg("path", { d, class: style, style: `color:${colour};stroke:${colour}` });
/** A line that shows on any photo. */
const stroke = (d, colour, style = "") =>
  svg("g", {}, svg("path", { d, class: `halo ${style.replace("tinted", "")}` }), shape({ d, colour, style }));
const dots = (points, colour) => stroke(points.map((point) => `M${point}h0`).join(""), colour, "dot");
const pinned = ([x, y], ...children) =>
  svg("g", { style: `transform:translate(${x}px,${y}px) scale(var(--px))` }, children);
const caption = (point, text) => pinned(point, svg("text", { y: -10 }, text));
const middle = (points) => scaled(points.reduce(plus), 1 / points.length);

const viewButtons = (frame, buttons) => frame.append(html("div", { class: "buttons" },
  buttons.map(([text, label, onclick]) => html("button", { title: label, "aria-label": label, onclick }, text))));

/**
 * `bounds` is the [x0, y0, x1, y1] that Fit shows. The owner may set `onClick(point, element)`,
 * `onHover(point)`, `onView()`, and `drawsLines()`: whether a drag stands for a click at each end.
 */
class Stage {
  pointers = new Map();

  constructor(element, bounds) {
    Object.assign(this, { element, bounds });
    this.cursorLayer = svg("g", { class: "cursor" });
    element.append(this.cursorLayer);
    element.onpointerdown = (event) => this.press(event);
    element.onpointermove = (event) => this.move(event);
    element.onpointerup = element.onpointercancel = (event) => this.release(event);
    element.onkeydown = (event) => this.key(event);
    element.onkeyup = (event) => event.key === "Tab" && this.moveCursor([0, 0]);
    element.oncontextmenu = (event) => event.preventDefault();
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -150, 150) / 400), this.pointAt(event));
    }, { passive: false });
    viewButtons(element.parentNode, [
      ["−", "Zoom out", () => this.zoom(1 / 1.5)],
      ["+", "Zoom in", () => this.zoom(1.5)],
      ["Fit", "Show all", () => this.fit()],
    ]);
    this.fit();
    new ResizeObserver(() => this.show()).observe(element);
  }

  /** A new group, above the earlier ones. */
  layer(name) {
    return this.element.insertBefore(svg("g", { class: name }), this.cursorLayer);
  }

  fit() {
    this.magnification = 1;
    this.centre = middle([this.bounds.slice(0, 2), this.bounds.slice(2)]);
    this.show();
  }

  zoom(factor, about = this.centre) {
    const before = this.magnification;
    this.magnification = clamp(before * factor, 0.5, 60);
    this.centre = plus(about, scaled(minus(this.centre, about), before / this.magnification));
    this.show();
  }

  show() {
    const { width, height } = this.element.getBoundingClientRect(), [x0, y0, x1, y1] = this.bounds;
    if (!width || !height) return;
    this.centre = [clamp(this.centre[0], x0, x1), clamp(this.centre[1], y0, y1)];
    this.px = Math.max((x1 - x0) / width, (y1 - y0) / height) / this.magnification;
    this.size = scaled([width, height], this.px);
    this.corner = minus(this.centre, scaled(this.size, 0.5));
    this.element.setAttribute("viewBox", [...this.corner, ...this.size].join(" "));
    this.element.style.setProperty("--px", this.px);
    this.onView?.();
  }

  pointAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return plus(this.corner, scaled([clientX - left, clientY - top], this.px));
  }

  press(event) {
    this.element.classList.remove("keyed");
    this.element.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const plain = this.pointers.size === 1 && event.button === 0 && !event.shiftKey;
    const screen = this.pointers.get(event.pointerId);
    this.gesture = plain ? { screen, point: this.pointAt(event), target: event.target } : null;
  }

  move(event) {
    const now = [event.clientX, event.clientY], gesture = this.gesture;
    if (!this.pointers.has(event.pointerId)) return this.onHover?.(this.pointAt(event));
    if (gesture && !gesture.drags) {
      if (norm(minus(now, gesture.screen)) < CLICK_SLOP) return;
      gesture.drags = true;
      gesture.draws = this.drawsLines?.();
    }
    if (gesture?.draws) return this.onHover(this.pointAt(event), gesture.point);
    const before = [...this.pointers.values()];
    const after = [...this.pointers.set(event.pointerId, now).values()];
    this.centre = minus(this.centre, scaled(minus(middle(after), middle(before)), this.px));
    const gap = (points) => (points.length === 2 && norm(minus(...points))) || 1;
    const [clientX, clientY] = middle(after);
    this.zoom(gap(after) / gap(before), this.pointAt({ clientX, clientY }));
  }

  release(event) {
    const gesture = this.gesture;
    this.pointers.delete(event.pointerId);
    this.gesture = null;
    if (!gesture || event.type === "pointercancel") return;
    if (gesture.draws || !gesture.drags) this.onClick?.(gesture.point, gesture.target);
    if (gesture.draws) this.onClick(this.pointAt(event));
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.moveCursor(scaled(ARROWS[event.key], event.shiftKey ? 1 : 10));
    else if (event.key in ZOOM_KEYS) this.zoom(ZOOM_KEYS[event.key], this.cursor);
    else if (event.key === "Enter" || event.key === " ") {
      this.moveCursor([0, 0]);
      const { x, y } = new DOMPoint(...this.cursor).matrixTransform(this.element.getScreenCTM());
      this.onClick?.(this.cursor, document.elementFromPoint(x, y));
    } else return;
    event.preventDefault();
  }

  moveCursor(step) {
    const moved = plus(this.cursor ?? this.centre, scaled(step, this.px));
    this.cursor = moved.map((each, i) => clamp(each, this.bounds[i], this.bounds[i + 2]));
    const reach = scaled(this.size, 0.45);
    this.centre = this.centre.map((each, i) => clamp(each, this.cursor[i] - reach[i], this.cursor[i] + reach[i]));
    this.element.classList.add("keyed");
    this.cursorLayer.replaceChildren(pinned(this.cursor, stroke("M-14,0h9M5,0h9M0,-14v9M0,5v9", "#fff")));
    this.show();
    this.onHover?.(this.cursor);
  }
}
