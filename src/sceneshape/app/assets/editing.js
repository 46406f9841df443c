// The editor's tools, and its fields and buttons in the panel.

const ROOFS = ["flat", "shed", "gable", "hip", "mansard", "cone"];
const SAME_END = 0.1; // of a line's length
const sketches = new Map([photo, plan].map((stage) => [stage, stage.layer()]));
const freeId = () => 1 + Math.max(-1, ...scene.buildings.map(({ id }) => id),
  ...(scene.hints.edits ?? []).map((each) => ["split", "building"].includes(each.edit) ? each.id : Math.floor((each.other ?? each.wall ?? 0) / 100) - 1));
const wallOf = (place) => place.wall && resolved(place.wall).wall;
/** A place as an edit gives it. */
const where = ({ pixel, ground }) => pixel ? { pixel: rounded(pixel) } : { plan: session.planPoint(ground) };
const pixels = (places) => places.map(({ pixel }) => rounded(pixel));
const boxOf = (places) => boundsOf(pixels(places));

/**
 * A tool that takes a click for each of its `steps`, and then calls `done(places)`. A `region` takes
 * clicks until its first point is clicked again. It works in the photo, or `anywhere`.
 */
function clickTool(name, steps, done, { anywhere, onWall, region, box, showsHints, stays } = {}) {
  let places = [];
  const pointOf = ({ pixel, ground }) => pixel ?? inPlan(ground);

  function sketch(hovered) {
    for (const [stage, layer] of sketches) {
      let points = [...places, hovered].filter((place) => place?.view === stage).map(pointOf);
      const ends = points.slice(0, places.length);
      if (box && points[1]) points = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].map(([x, y]) => [points[x][0], points[y][1]]);
      fill(layer, places.length > 0 && [stroke(polyline(points), HINT), dots(ends, HINT)]);
    }
  }

  async function finish() {
    const result = await done(places);
    if (tool !== self) return;
    const news = byId("status").classList.contains("refused") && byId("prompt").textContent;
    setTool(stays || !result ? self : selectTool);
    if (news) prompt(news, true);
  }

  const self = {
    name,
    help: steps[0],
    showsHints,
    hover: sketch,
    reset() {
      places = [];
      self.busy = false;
      fill(byId("asked"));
      sketch();
    },
    click(place) {
      if (self.busy) return;
      if (place.outside && region) place = { ...place, pixel: [clamp(place.pixel[0], 0, camera.width), clamp(place.pixel[1], 0, camera.height)] };
      else if (place.outside) return prompt("That is outside the photo.", true);
      if (!(place.pixel || anywhere && place.ground)) return prompt(`${name} works in the photo${anywhere ? " and in the plan" : ""}.`, true);
      if (onWall && !wallOf(place)) return prompt("No building is there. Click on one.", true);
      if (!onWall && places.length && place.view !== places[0].view) return prompt("Set all its points in one view.", true);
      const closes = region && places.length > 2 && norm(minus(place.pixel, places[0].pixel)) < 12 * photo.px;
      if (!closes) places.push(place);
      sketch();
      const needed = place.pixel || onWall ? steps.length : Math.min(steps.length, 2);
      self.busy = region ? closes : places.length === needed;
      if (self.busy) finish();
      else prompt(steps[Math.min(places.length, steps.length - 1)]);
    },
  };
  return self;
}

/** Asks for a value in the status bar, until `use(text)` accepts it. */
function ask(question, placeholder, use) {
  prompt(question);
  return new Promise((resolve) => {
    const input = html("input", { type: "text", id: "answer", placeholder, "aria-label": question, autocomplete: "off" });
    const onsubmit = async (event) => {
      event.preventDefault();
      if (await use(input.value)) resolve(true);
    };
    fill(byId("asked"), html("form", { onsubmit }, input, html("button", { class: "primary" }, "Set")));
    input.focus();
  });
}

(() => {
  const REGION = ["Click round the region in the photo.", "Go on round it, and click the first point again to close it."];
  const hint = (kind, value) => session.change(adding(kind, value));
  const line = (name, kind, what) => clickTool(name, [`Click one end of ${what}.`, "Now its other end."], (places) => hint(kind, pixels(places).flat()), { showsHints: true, stays: true });
  const point = (name, kind, help) => clickTool(name, [help], ([{ pixel }]) => hint(kind, rounded(pixel)), { showsHints: true });
  const opening = (name, kind) => clickTool(name, [`Click one corner of the ${kind}.`, "Now the opposite corner."],
    (places) => edit({ edit: "opening", opening: kind, corners: pixels(places) }), { box: true, stays: true });
  const thing = (name) => clickTool(capitalised(name), [`Click where the ${name} stands on the ground.`],
    ([place]) => edit({ edit: "thing", thing: name, ...where(place) }), { anywhere: true });

  const indices = (list = [], test) => list.flatMap((each, index) => test(each) ? [index] : []);

  /** It replaces a length that was drawn between the same two points. */
  function setLength([a, b], metres) {
    const near = (p, q) => norm(minus(p, q)) < SAME_END * norm(minus(a, b));
    const replaces = indices(scene.hints.lengths, ({ line }) => {
      const ends = [line.flat().slice(0, 2), line.flat().slice(2)];
      return [a, b].every((point) => ends.some((end) => near(point, end)));
    });
    return session.change({ ...adding("lengths", { line: [...a, ...b], metres }), replaces });
  }

  /** After a typed height: the offer to take it as the scale of the scene instead. */
  function scaleButton({ block, wall }) {
    const { word, value } = block.figures.height, edits = scene.hints.edits ?? [];
    const typed = (each) => each.edit === "eaves" && each.metres && withId(block.walls, each.wall);
    const metres = edits.findLast(typed)?.metres;
    if (word !== "set" || !(Math.abs(metres - value) < 1e-3)) return null;
    const replaces = indices(edits, (each) => typed(each) || each.edit === "scale");
    function scale() {
      byId("field-height").focus(); // the button goes
      session.change({ ...adding("edits", { edit: "scale", ...anchor(wall), metres }), replaces });
    }
    return button(`Scale the scene to ${metres} m instead`, scale, { id: "scale-scene", title: "The eaves stay where they are in the photo, and all lengths change alike" });
  }

  async function editAndSelect(value, id) {
    const holds = await edit(value);
    if (holds) select({ building: id }, photo);
    return holds;
  }

  addTool(clickTool("Split", ["Click on a wall, where one building ends and the next begins."],
    ([place]) => editAndSelect({ edit: "split", ...anchor(wallOf(place)), id: freeId(), ...where(place) }, freeId()), { anywhere: true, onWall: true }));
  addTool(clickTool("Join", ["Click the main part of the building.", "Now click what belongs to it."], (places) => {
    const [wall, other] = places.map(wallOf);
    return editAndSelect({ edit: "join", ...anchor(wall), other: other.id, other_at: other.at }, places[0].wall.building);
  }, { anywhere: true, onWall: true }));
  addToolMenu("Add", [
    clickTool("Building", ["Click where one end of its front meets the ground.", "Now the other end, on the ground.", "Now a point of its eaves."], (places) => {
      const [a, b, eaves] = places, front = eaves ? { pixels: pixels([a, b]), eaves: rounded(eaves.pixel) } : { plans: places.map((place) => where(place).plan) };
      return editAndSelect({ edit: "building", id: freeId(), ...front }, freeId());
    }, { anywhere: true }),
    opening("Window", "window"), opening("Door", "door"), ...["car", "person", "tree"].map(thing),
  ]);
  addTool(clickTool("Erase", REGION, (places) => edit({ edit: "erase", region: pixels(places) }), { region: true }));
  addTool(clickTool("Known length", ["Click one end of a length that you know. It sets the scale of everything.", "Now its other end."],
    (places) => ask("How long is it?", "2.1 m", (metres) => setLength(pixels(places), metres)), { showsHints: true }));
  addToolMenu("Hints", [
    line(HINT_NAMES.vertical, "vertical", "an edge that is truly vertical. Two, far apart, set the camera upright"),
    line(HINT_NAMES.horizontal, "horizontal", "a level edge on a wall, far above or below eye level"),
    line(HINT_NAMES.split, "split", "the edge at which one wall ends and another starts"),
    line(HINT_NAMES.join, "join", "a line between two points of one flat wall"),
    clickTool(HINT_NAMES.ignore, REGION, (places) => hint("ignore", pixels(places)), { region: true, showsHints: true }),
    clickTool(HINT_NAMES.add, ["Click one corner of an object that was missed.", "Now the opposite corner."],
      (places) => ask("What is it?", "window", (name) => hint("add", { class: name, box: boxOf(places) })), { box: true, showsHints: true }),
    point(HINT_NAMES.remove, "remove", "Click an object that is not real."),
    point(HINT_NAMES.origin, "origin", "Click the point that is to be (0, 0, 0) in the exported model."),
  ]);
  selectTool.help = "Click a building, then drag its white handles or type its sizes. Click again for a window.";

  /** The wall that a block's roof slopes toward, turned by so many radians. */
  const slopeWall = (block, wall, turn = 0) => block.facing == null ? wall : wallAlong(block, [-Math.sin(block.facing + turn), Math.cos(block.facing + turn)]);

  function field(name, figure, { block, wall }) {
    const attributes = { id: `field-${name}`, "data-word": figure.word };
    if (name === "roof") {
      const onchange = ({ target }) => edit({ edit: "roof", roof: target.value, ...anchor(slopeWall(block, wall)) });
      const unknown = figure.word === "unknown" && html("option", { hidden: "", selected: "" }, `drawn as ${figure.value}`);
      return html("select", { ...attributes, onchange }, unknown, ROOFS.map((kind) => html("option", { selected: !unknown && kind === figure.value && "" }, kind)));
    }
    const drawn = figure.value == null ? "" : `drawn as ${isLength(name) ? `${figure.value.toFixed(1)} m` : figure.value}`;
    const value = figure.word === "unknown" ? "" : figureText(name, figure);
    const input = html("input", { ...attributes, type: "text", value, placeholder: boundText(name, figure) || drawn, autocomplete: "off", onfocus: () => input.select() });
    input.onchange = () => {
      const text = input.value.trim().replace(/\s*±\s*[\d.]+|\?$/g, ""), kind = name === "height" ? "eaves" : name;
      if (!text || input.sent) return;
      if (name === "storeys" && !/^\d{1,3}$/.test(text)) return prompt("Not done: type the storeys as a whole number.", true);
      input.sent = true;
      edit({ edit: kind, ...anchor(wall), ...name === "storeys" ? { count: +text } : { metres: text } });
    };
    input.onkeydown = ({ key }) => {
      if (key === "Enter") input.onchange?.(); // which also confirms a value that is right
      if (key === "Escape") input.value = input.defaultValue;
    };
    return input;
  }

  function removal({ building, wall, opening, thing, part }) {
    const inside = (corners) => pixelOf(middle(corners));
    if (opening) return { edit: "remove", what: "opening", id: opening.id, at: inside(opening.corners) };
    if (thing) return { edit: "remove", what: "thing", id: thing.id, at: inside(thing.corners) };
    if (building) return { edit: "delete", ...anchor(wall) };
    if (part?.surface != null) return { edit: "remove", what: "surface", id: part.surface, at: part.at };
  }

  /** Nothing is selected afterwards, so that a second Delete does not take a window's building. */
  function remove(chosen) {
    const value = removal(chosen);
    if (!value) return;
    select({});
    edit(value);
  }

  addEventListener("keydown", ({ key, target, repeat }) => {
    if (["Delete", "Backspace"].includes(key) && !repeat && !target.closest?.("input, select")) remove(resolved());
  });

  editor = {
    field,
    scaleButton,
    start: session.start,
    note: `Saved in ${data.session.file}, which sceneshape reconstruct reads too.`,
    drop: (kind, value) => session.change({ action: "drop", kind, value }),
    layers: async () => (scene.layers ??= request("layers").then((response) => response.json(), () => [])),
    buildingActions: ({ building, block, wall }) => html("div", { class: "row" },
      block.facing != null && button("Turn roof", () => edit({ edit: "roof", roof: block.figures.roof.value, ...anchor(slopeWall(block, wall, Math.PI / 2)) }), { id: "turn-roof" }),
      building.blocks.length > 1 && button("Delete part", () => edit({ edit: "delete", ...anchor(wall), block: true }), { class: "danger" }),
      button("Delete building", () => remove({ building, wall }), { id: "delete", class: "danger" })),
    otherActions: (chosen) => html("div", { class: "row" }, button("Remove", () => remove(chosen), { class: "danger" })),
  };
})();
