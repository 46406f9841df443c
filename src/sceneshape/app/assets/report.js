// Connects the views to the task that is open.

const TASKS = {
  summary: { clickPhoto: (pixel) => openWall(partAt(pixel)), clickModel: (spot) => openWall(spot?.part) },
  walls: wallTask,
  measure: measureTask,
  correct: correctTask,
};
const roomy = matchMedia("(min-width: 1100px)");
let task = TASKS.summary;

const showView = choices(byId("views"), [["all", "All"], ["photo", "Photo"], ["model", "3D"], ["plan", "Plan"]], (view) => {
  byId("main").dataset.view = view;
  for (const name of ["photo", "model", "plan"]) byId(`${name}-view`).hidden = view !== name && view !== "all";
});

const titled = (name) => [name, name[0].toUpperCase() + name.slice(1)];
const openTask = choices(byId("tasks"), Object.keys(TASKS).map(titled), (name) => {
  task.leave?.();
  prompt("");
  task = TASKS[name];
  byId("main").dataset.task = name;
  for (const each in TASKS) byId(`${each}-task`).hidden = each !== name;
  if (name === "correct" || (name === "measure" && byId("main").dataset.view === "plan")) showView("photo");
  task.enter?.();
});

function openWall(part) {
  if (part?.key !== "surface" || !data.walls.some(({ id }) => id === part.id)) return;
  openTask("walls");
  wallTask.pick(part.id);
}

photo.onClick = (pixel) => task.clickPhoto(pixel);
photo.onHover = (pixel, start) => task.hover?.(pixel, start);
photo.drawsLines = () => task.drawsLines?.();
model.onClick = (spot) => task.clickModel?.(spot);
plan.onClick = (_, element) => openWall({ key: "surface", id: Number(element?.dataset.wall) });

addEventListener("keydown", (event) => {
  if (event.key === "Escape") task.cancel?.();
  if (!(event.ctrlKey || event.metaKey) || event.target.matches("#class, [type=number]")) return;
  const key = event.key.toLowerCase();
  if (key === "z" || key === "y") task[key === "y" || event.shiftKey ? "redo" : "undo"]?.();
});
roomy.onchange = () => byId("main").dataset.view === "all" && showView("photo");

byId("name").textContent = byId("name").title = data.name;
byId("warnings").append(...data.warnings.map((text) => html("li", { class: "warning" }, text)));
byId("findings").append(...data.findings.map(({ topic, word, text }) => html("li", {},
  html("h2", {}, topic, word && html("span", { class: "badge", "data-word": word }, word)),
  html("p", {}, text))));
showView(roomy.matches ? "all" : "photo");
openTask("summary");
