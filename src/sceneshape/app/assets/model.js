// The 3D view: a camera that turns round a point, and what lies under the pointer.

const model = (() => {
  const element = byId("model"), [canvas, overlay] = element.children;
  const [tags, rulerLayer, cursorLayer] = [{}, {}, { class: "cursor" }].map((each) => overlay.appendChild(svg("g", each)));
  const LENS = 2.2; // the focal length, in halves of the view's shorter side
  const STEEPEST = Math.PI / 2, LOWEST = -0.5; // radians by which it may look down
  let renderer, nodes = [], loaded = null, waiting = false, rulers = [], cursor = [0, 0];
  // It looks at `target` from `distance`, toward `yaw` and down by `pitch`; `preset` overrules that.
  const orbit = { target: [0, 0, 0], distance: 30, yaw: 0, pitch: 0, lens: LENS, preset: null };

  const size = () => [element.clientWidth, element.clientHeight];
  const pointsOf = ({ points }) => Array.from({ length: points.length / 3 }, (_, i) => [...points.subarray(3 * i, 3 * i + 3)]);
  const standing = () => nodes.filter(({ kind }) => kind !== "ground");

  function view() {
    const { target, distance, yaw, pitch, lens, preset } = orbit, [width, height] = size();
    const limits = { near: distance / 100, far: 2 * scene.limits.far + 20 * distance };
    if (preset === "photo") {
      const zoom = Math.min(width / camera.width, height / camera.height) * lens / LENS;
      const shares = [2 * zoom / width, -2 * zoom / height], offset = minus(camera.centre, [camera.width / 2, camera.height / 2]);
      return { ...limits, axes: cameraAxes(), eye: pose.position, focal: scaled(shares, camera.focal), shift: offset.map((each, i) => each * shares[i]) };
    }
    const right = [Math.cos(yaw), -Math.sin(yaw), 0], ahead = [Math.sin(yaw) * Math.cos(pitch), Math.cos(yaw) * Math.cos(pitch), -Math.sin(pitch)];
    const focal = scaled([1 / width, -1 / height], LENS * Math.min(width, height));
    return { ...limits, axes: [right, cross(ahead, right), ahead], eye: minus(target, scaled(ahead, distance)), focal, flat: preset === "top" && distance };
  }

  /** A world point in the view's own pixels; null if it is behind. */
  function onScreen(point) {
    const [x, y, , w] = clipMatrix(view()).map((row) => dot(row, [...point, 1])), [width, height] = size();
    return w > 0 ? [(1 + x / w) * width / 2, (1 - y / w) * height / 2] : null;
  }

  function draw() {
    waiting = false;
    const [width, height] = size();
    if (!width || !height) return;
    if (renderer === undefined) renderer = createRenderer(canvas, redraw);
    if (!renderer) return fill(element, html("p", { class: "soft" }, "The 3D view needs WebGL 2, which this browser does not offer."));
    Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    if (loaded !== nodes) renderer.load(loaded = nodes);
    renderer.draw(clipMatrix(view()));
    fill(tags, scene.buildings.map((building) => {
      const point = onScreen(building.blocks[0].summit);
      return point && tag(minus(point, [0, 12]), building);
    }));
    fill(rulerLayer, rulers.map(([points, label]) => points.every(onScreen) && ruler(points.map(onScreen), label)));
    fill(cursorLayer, crosshair(plus(scaled(size(), 0.5), cursor)));
  }

  function redraw(change = {}) {
    Object.assign(orbit, change);
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function frame(points, change = {}) {
    if (!points.length) points = [toWorld([0, 0, scene.distance]), pose.position];
    const ends = [Math.min, Math.max].map((end) => [0, 1, 2].map((i) => points.reduce((best, point) => end(best, point[i]), points[0][i])));
    const target = middle(ends), radius = Math.max(norm(minus(...ends)) / 2, 1);
    redraw({ target, distance: Math.hypot(1, LENS) * radius, preset: null, ...change });
    const { axes, focal, flat } = view(); // now as near as the points allow
    const needs = (offset) => Math.max(...[0, 1].map((i) => Math.abs(dot(axes[i], offset) * focal[i]))) * 1.12 - (flat ? 0 : dot(axes[2], offset));
    orbit.distance = points.reduce((most, point) => Math.max(most, needs(minus(point, target))), radius);
  }

  const fit = (change) => frame(standing().flatMap(pointsOf), change);

  function asPhotographed() {
    const ahead = cameraAxes()[2], target = plus(pose.position, scaled(ahead, scene.distance));
    redraw({ target, distance: scene.distance, yaw: Math.atan2(ahead[0], ahead[1]), pitch: -Math.asin(clamp(ahead[2], -1, 1)), lens: LENS, preset: "photo" });
  }

  const turn = ([x, y]) => redraw({ yaw: orbit.yaw + x / 160, pitch: clamp(orbit.pitch + y / 160, LOWEST, STEEPEST), preset: null });
  const zoom = (factor) => redraw(orbit.preset === "photo" ? { lens: clamp(orbit.lens * factor, 1, 60) } : { distance: clamp(orbit.distance / factor, 0.5, 5000) });

  function pan([x, y]) {
    const { axes: [right, down] } = view(), metres = 2 * orbit.distance / LENS / Math.min(...size());
    redraw({ target: minus(orbit.target, scaled(plus(scaled(right, x), scaled(down, y)), metres)), preset: orbit.preset === "top" ? "top" : null });
  }

  /** The nearest triangle under a point of the view: {node, point, normal}, or null. */
  function cast(at) {
    const { axes, eye, focal, flat, far, shift = [0, 0] } = view(), [width, height] = size();
    const aside = [2 * at[0] / width - 1, 1 - 2 * at[1] / height].map((each, i) => scaled(axes[i], (each - shift[i]) / focal[i])).reduce(plus);
    const [from, ray] = flat ? [plus(plus(eye, scaled(aside, flat)), scaled(axes[2], -far)), axes[2]] : [eye, plus(axes[2], aside)];
    let best = null;
    for (const node of nodes) {
      const points = pointsOf(node);
      for (let i = 0; i < node.faces.length; i += 3) {
        const [a, b, c] = [0, 1, 2].map((k) => points[node.faces[i + k]]), normal = cross(minus(b, a), minus(c, a));
        const depth = dot(normal, minus(a, from)) / dot(normal, ray);
        if (!(depth > 0 && depth < (best?.depth ?? Infinity))) continue;
        const point = plus(from, scaled(ray, depth));
        if ([[a, b], [b, c], [c, a]].every(([p, q]) => dot(cross(minus(q, p), minus(point, p)), normal) >= 0)) best = { node, depth, point, normal };
      }
    }
    return best;
  }

  function placeAt(at) {
    const found = cast(at);
    if (!found) return { view: model, hit: {} };
    const { node: { kind, building, surface, object }, point, normal } = found, local = fromWorld(point);
    const seen = scene.parts.find((part) => surface == null ? part.object === object : part.surface === surface);
    const part = seen ?? { name: `${kind} ${object ?? surface}`, assumed: true, pivot: local, sigmas: [0.3, 20] };
    const facing = unit(minus(fromWorld(plus(point, normal)), local));
    const spot = { part, point: local, normal: dot(facing, local) < 0 ? facing : scaled(facing, -1) };
    return { view: model, hit: { building, surface, object }, wall: building != null && { building, surface }, spot, ground: point.slice(0, 2) };
  }

  gestures(element, {
    slide(before, after, event) {
      const step = minus(middle(after), middle(before));
      before.length === 1 && event.buttons === 1 && !event.shiftKey ? turn(step) : pan(step);
      zoom(pinch(before, after));
    },
    click(client, _, repeated) {
      const { left, top } = element.getBoundingClientRect();
      useTool(placeAt(minus(client, [left, top])), repeated);
    },
  });
  element.addEventListener("wheel", (event) => { event.preventDefault(); zoom(wheelFactor(event)); }, { passive: false });
  element.onkeyup = () => element.classList.add("keyed");
  element.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step && event.shiftKey) cursor = cursor.map((each, i) => clamp(each + 10 * step[i], -size()[i] / 2, size()[i] / 2));
    else if (step) turn(scaled(step, 20));
    else if (event.key in ZOOM_KEYS) zoom(ZOOM_KEYS[event.key]);
    else if (event.key === "Enter" || event.key === " ") useTool(placeAt(plus(scaled(size(), 0.5), cursor)), false);
    else return;
    event.preventDefault();
    redraw();
  };
  viewButtons(element, [
    ["As photographed", "As photographed", asPhotographed],
    ["Top", "From above", () => fit({ yaw: 0, pitch: STEEPEST, preset: "top" })],
    ["Fit", "Show everything", () => fit({ preset: orbit.preset === "top" ? "top" : null })],
  ]);
  fill(byId("model-legend"), html("span", {}, [CLAY, ROOFING, GLASS, PAVING].map(swatch), "not in the photo"), legendOf([[PLANT, "plants"], [THING, "things"]]));

  let started = false;
  function start() {
    if (started || !size()[0] || !nodes.length) return redraw();
    started = true;
    const built = nodes.filter(({ building }) => building != null), ahead = cameraAxes()[2];
    const near = (built.length ? built : standing()).flatMap(pointsOf).filter((point) => norm(minus(point, pose.position)) < 2.5 * scene.distance + 10);
    frame(near, { yaw: Math.atan2(ahead[0], ahead[1]) + 0.3, pitch: 0.4 });
  }
  new ResizeObserver(start).observe(element);
  watch(["scene"], () => { nodes = nodesOf(scene.mesh); start(); });
  watch(["selection"], redraw);

  return {
    /** Lines of world points, each with its label. */
    rulers(lines) {
      rulers = lines;
      redraw();
    },
    /** Turns to the selection if it is out of sight, or if its wall faces away. */
    reveal() {
      const { building, wall } = resolved(), { object, surface } = selection;
      const own = nodes.filter((node) => building ? node.building === building.id : object != null ? node.object === object : surface != null && node.surface === surface);
      if (!own.length || own[0].kind === "ground" || !size()[0]) return;
      const points = own.flatMap(pointsOf), along = wall && minus(wall.foot.at(-1), wall.foot[0]);
      const away = wall && orbit.preset !== "top" && cross(minus(view().eye, wall.foot[0]), along)[2] < 0;
      const inSight = (wall?.foot ?? points.slice(0, 50)).map(onScreen).every((at) => at?.every((each, i) => each >= 0 && each <= size()[i]));
      if (away) frame(points, { yaw: Math.atan2(-along[1], along[0]) + 0.3, pitch: 0.4 });
      else if (!inSight && orbit.preset !== "photo") frame(points, { preset: orbit.preset });
    },
  };
})();
