// What all views share: the scene, the selection and the tool.

let scene = data.scene, { camera, pose } = scene;
let selection = {}; // any of the ids building, surface and object
let tool = null;
let editor = null; // what the editor adds to the panels; null in a report

const watchers = [];
/** Calls `draw` whenever one of the topics changes: "scene", "selection" or "tool". */
const watch = (topics, draw) => watchers.push([topics, draw]);
const announce = (topic) => watchers.forEach(([topics, draw]) => topics.includes(topic) && draw());

const COLOURS = ["#5ab0f2", "#f2c94c", "#6fd49a", "#f08fb0", "#b59cf5", "#4fd1d9", "#c9dc5e", "#e8a87c"];
const colourOf = (building) => COLOURS[building.id % COLOURS.length];
const wallsOf = (building) => building.blocks.flatMap((block) => block.walls);
const withId = (list, id) => list.find((each) => each.id === id);

/** What a selection stands for. A selected building has a block and a wall, by default its front. */
function resolved({ building: id, surface, object } = selection) {
  const building = withId(scene.buildings, id);
  const block = building && (building.blocks.find((b) => b.id === surface || withId(b.walls, surface)) ?? building.blocks[0]);
  const seen = block?.walls.filter((wall) => wall.at);
  const wall = block && (withId(block.walls, surface) ?? withId(seen, building.front) ?? seen[0] ?? block.walls[0]);
  const part = scene.parts.find((each) => object == null ? surface != null && each.surface === surface : each.object === object);
  return { building, block, wall, part, opening: withId(scene.openings, object), thing: withId(scene.things, object) };
}

function show(next) {
  scene = next;
  ({ camera, pose } = scene);
  if (!Object.values(resolved()).some(Boolean)) selection = {};
  announce("scene");
}

/** `source` is the view that was clicked. The others bring the selection into sight. */
function select(next, source) {
  selection = next;
  announce("selection");
  for (const view of [photo, plan, model]) if (view !== source) view.reveal();
}

function prompt(text, refused = false) {
  byId("prompt").textContent = text;
  byId("status").classList.toggle("refused", refused);
}

const swatch = (colour) => html("i", { class: "swatch", style: `background:${colour}` });
const legendOf = (entries) => entries.map(([colour, name]) => html("span", {}, swatch(colour), name));
