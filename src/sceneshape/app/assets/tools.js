// The toolbar. A tool has a `name` and a `help` text, and may have `click(place)`, `hover(place)`
// and `reset()`. A place has the `view` and what it `hit`, and where it can a `pixel` of the photo,
// a point of the `ground` in the world, the `wall` there and a `spot` to measure from.

const toolButtons = new Map();

function setTool(next) {
  tool?.reset?.();
  tool = next;
  for (const [each, element] of toolButtons) element.setAttribute("aria-pressed", each === tool);
  for (const menu of byId("tools").querySelectorAll("select")) {
    menu.value = menu.tools.includes(tool) ? tool.name : "";
    menu.classList.toggle("pressed", Boolean(menu.value));
  }
  byId("views").classList.toggle("pointing", tool !== selectTool);
  prompt(tool.help);
  announce("tool");
}

function addTool(each) {
  toolButtons.set(each, byId("tools").appendChild(button(each.name, () => setTool(each), { name: each.name, title: each.help })));
}

function addToolMenu(name, tools) {
  const options = [html("option", { value: "", hidden: "" }, name), tools.map((each) => html("option", {}, each.name))];
  const menu = byId("tools").appendChild(html("select", { "aria-label": name, style: "width:7.5em" }, options));
  Object.assign(menu, { tools, onchange: () => setTool(tools.find((each) => each.name === menu.value)) });
}

/** The second click of a double click is no point. */
function useTool(place, repeated) {
  if (!repeated || tool === selectTool) tool.click(place);
}

const selectTool = {
  name: "Select",
  help: "Click a building. Drag to move a view, and scroll or pinch to zoom.",
  click({ view, hit }) {
    const first = hit.building != null && hit.building !== selection.building; // and then its windows
    const ground = scene.parts.some((part) => part.kind === "ground" && part.surface === hit.surface);
    const next = ground ? {} : { ...hit, object: first ? null : hit.object };
    select(next, view);
    if (Object.values(next).some((id) => id != null)) showTab("buildings");
  },
};
addTool(selectTool);

addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape" || target.closest?.("#panels input")) return;
  if (tool === selectTool) select({});
  setTool(selectTool);
});
