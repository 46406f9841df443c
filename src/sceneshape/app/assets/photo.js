// The photo, with the buildings or another layer over it.

const CHOSEN = "var(--chosen)";
const topOf = (building, block, wall) => wall.foot.map(([x, y]) => [x, y, building.foot + block.figures.height.value]);
const cornersInPhoto = ({ corners }) => corners.map(pixelOf).filter(Boolean);

/** What is at a pixel. `wall` is the wall or the roof there, even behind a tree. */
function placeInPhoto(pixel, element) {
  if (!inPhoto(pixel)) return { view: photo, pixel, outside: true, hit: {} };
  const part = partAt(pixel), built = partAt(pixel, scene.parts.filter((each) => each.building != null));
  const opening = built && scene.openings.findLast((each) =>
    each.building === built.building && withId(wallsOf(withId(scene.buildings, each.building)), each.surface).at && encloses(cornersInPhoto(each), pixel));
  const added = scene.things.find((thing) => !resolved({ object: thing.id }).part && sidesInPhoto(thing).some((side) => encloses(side, pixel)));
  const tagged = element?.closest("[data-building]");
  let hit = { building: part?.building, surface: part?.surface, object: part?.object };
  if (opening && part === built) hit = { building: opening.building, surface: opening.surface, object: opening.id };
  if (added) hit = { object: added.id };
  if (tagged) hit = { building: +tagged.dataset.building };
  return { view: photo, pixel, hit, wall: built && { building: built.building, surface: built.surface }, spot: part && spotOn(part, pixel) };
}

/** The four sides of a thing's box. */
const sidesInPhoto = ({ corners }) => [0, 1, 2, 3].map((i) =>
  cornersInPhoto({ corners: [i, (i + 1) % 4, 4 + (i + 1) % 4, 4 + i].map((k) => corners[k]) }));

const photo = new Stage(byId("photo"), [-0.02, -0.02, 1.02, 1.02].map((share, i) => share * (i % 2 ? camera.height : camera.width)), placeInPhoto);

(() => {
  const whole = { width: camera.width, height: camera.height, preserveAspectRatio: "none" };
  photo.layer().append(svg("image", { ...whole, href: data.photo }));
  const overlay = photo.layer(), marks = photo.layer(), menu = byId("layer");
  photo.layer().append(svg("clipPath", { id: "within" }, svg("rect", whole)));
  marks.setAttribute("clip-path", "url(#within)");
  const LAYERS = ["Buildings", "Photo only", "Objects", "Directions", "Facing", "Distance", "Layout", "Curves", "Certainty"];
  const OPENING = "#ffffff";
  menu.append(...LAYERS.map((name) => html("option", {}, name)));

  const openingsPath = (openings) => openings.map(cornersInPhoto).filter((corners) => corners.length).map(ring).join("");

  function drawBuildings() {
    const tinted = scene.buildings.map((b) => shape({ d: b.outline, colour: colourOf(b), style: b.id === selection.building ? "" : "tinted" }));
    const added = scene.things.filter((thing) => !resolved({ object: thing.id }).part).flatMap(sidesInPhoto).filter((side) => side.length);
    fill(overlay, tinted, shape({ d: openingsPath(scene.openings) + added.map(ring).join(""), colour: OPENING, style: "thin" }),
      scene.buildings.map((building) => building.label && tag(building.label, building)));
    const numbers = scene.buildings.length > 0 && html("span", {}, COLOURS.map((colour) => scene.buildings.some((b) => colourOf(b) === colour) && swatch(colour)), "buildings; ? is doubtful");
    fill(byId("legend"), numbers, legendOf([[OPENING, "windows and doors"], [CHOSEN, "selected"]]));
  }

  async function drawLayer() {
    const name = menu.value, shown = scene;
    if (name === LAYERS[0]) return drawBuildings();
    const layers = name === LAYERS[1] ? [] : data.layers ?? await editor.layers();
    if (name !== menu.value || shown !== scene) return;
    const { image, shapes = [], legend = [], ramp = [], note = "" } = layers.find((layer) => layer.name === name) ?? {};
    fill(overlay, image && svg("image", { ...whole, href: image, opacity: 0.8 }), shapes.map(shape));
    const gradient = `background:linear-gradient(90deg,${ramp.map(([colour]) => colour)})`;
    fill(byId("legend"), ramp.length > 0 && html("span", {}, ramp[0][1], html("i", { class: "ramp", style: gradient }), ramp.at(-1)[1]),
      legendOf(legend), html("span", {}, note));
  }

  function drawSelection() {
    const { building, block, wall, part, opening, thing } = resolved();
    if (opening) return fill(marks, stroke(openingsPath([opening]), CHOSEN));
    if (!building) return fill(marks, (part || thing) && stroke(part?.outline ?? sidesInPhoto(thing).map(polyline).join(""), CHOSEN, "tinted"));
    const edges = (b, w) => polyline(pixelsAlong([...w.foot, ...topOf(building, b, w).reverse(), w.foot[0]]));
    const seen = building.blocks.flatMap((b) => b.walls.filter((w) => w.at).map((w) => edges(b, w)));
    const slopes = block.slopes.map((slope) => polyline(pixelsAlong([...slope, slope[0]])));
    fill(marks, block.figures.roof.value !== "flat" && shape({ d: slopes.join(""), colour: colourOf(building), style: "thin dashed" }),
      stroke(seen.join(""), colourOf(building), "thin"), stroke(edges(block, wall), CHOSEN, wall.at ? "" : "dashed"));
  }

  photo.reveal = () => {
    const { building, block, wall, opening, thing } = resolved();
    const points = (opening ?? thing)?.corners.map(pixelOf) ?? (wall ? pixelsAlong([...wall.foot, ...topOf(building, block, wall).reverse()]) : []);
    photo.bring([...points, wall?.at].filter(inPhoto));
  };
  menu.onchange = drawLayer;
  watch(["scene"], drawLayer);
  watch(["selection"], () => menu.value === LAYERS[0] && drawBuildings());
  watch(["scene", "selection"], drawSelection);
})();
